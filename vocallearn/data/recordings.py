"""A folder of a user's audio as the tutor."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from vocallearn.data.base import Examples
from vocallearn.data.excerpts import Excerpts, Files
from vocallearn.data.tutor import Goals, Tutor
from vocallearn.errors import InputError
from vocallearn.features import Ear
from vocallearn.features.phrases import phrases
from vocallearn.formats.audio import duration, read_excerpt
from vocallearn.rates import ANALYSIS_RATE
from vocallearn.seeding import generator_for
from vocallearn.simulators import VocalTractLab

_MOST_HELD_OUT = 16  # files; VocalTractLab speaks them in every iteration
_SCORED_FRAMES = 300  # of each
_SEARCHED = 60  # s at the start of each, for its first phrase


class Recordings(Tutor):
    """Whole files are held out for scoring. Clips of the others are read as they are drawn, so no sound is kept.

    A file that cannot be read is listed in `problems`.

    Args:
        held_out: a share of the files; at least 1 and at most 16.
        examples: gives examples, since recordings have no articulation.
        channel: of each file, from 1; by default the mean of all.
        augment: the learner hears each clip at another speed, with noise, other talkers, rooms and microphones, and
            is scored against the clean clip. An ear that hears spectra alone gets only the speed.
        noise: a folder of recorded noise, to add to the synthetic kinds.
    """

    def __init__(
        self,
        root: str | Path,
        held_out: float = 0.2,
        examples: Tutor | None = None,
        seed: int = 0,
        channel: int | None = None,
        batch_size: int | None = None,
        num_workers: int | None = None,
        augment: bool = True,
        noise: str | Path | None = None,
    ) -> None:
        super().__init__(batch_size, num_workers)
        if not 0 <= held_out < 1:
            raise InputError(f"held_out is a share, from 0 to below 1; got {held_out}")
        if noise is not None and not augment:
            raise InputError("noise is added by the augmentation, so it needs augment=true")
        self.root = Path(root)
        self.share = held_out
        self.examples = examples
        self.seed = seed
        self.channel = channel
        self.augment = augment
        self.noise = None if noise is None else Files.under(Path(noise), self.problems)
        if self.noise is not None and not self.noise.paths:
            raise InputError(f"{noise}: has no recordings of noise")
        self.files = Files.under(self.root, self.problems)
        self._split()

    def meet(self, ear: Ear, voice: VocalTractLab) -> None:
        super().meet(ear, voice)
        if self.noise is not None and not ear.needs_waveform:
            raise InputError("this ear hears cleaned spectra, so noise would not reach it; leave data.noise out")
        if self.examples is not None:
            self.examples.meet(ear, voice)

    def goals(self, number: int) -> Goals:
        """The start of each held-out file's first phrase, whatever the number."""
        return self._goals

    def clips(self, first_goal: int = 0) -> Excerpts:
        return Excerpts(self.practised, self.seed, self.channel, self.augment, self.noise)

    def held_out_clips(self) -> Excerpts:
        return replace(self.clips(), files=Files(self.held_out, [duration(path) for path in self.held_out]))

    def example_draws(self, count: int | None = None) -> Sequence[Sequence[Examples]]:
        return () if self.examples is None else self.examples.example_draws(count)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if None in state_dict.values():  # from before version 4: the names of the files that were read, and no sizes
            names = list(self.contents)
            self.files = self.files.only([index for index, name in enumerate(names) if name in state_dict])
            self._split()
            state_dict = {name: self.contents.get(name) for name in state_dict}
        super().load_state_dict(state_dict)

    def _split(self) -> None:
        paths = self.files.paths
        if len(paths) < 2:
            causes = [f"{self.root}: needs 2 recordings or more, one of them to hold out", *self.problems[:5]]
            raise InputError("; ".join(causes))
        order = torch.randperm(len(paths), generator=generator_for(self.seed, "files")).tolist()
        kept = min(max(1, round(self.share * len(paths))), _MOST_HELD_OUT, len(paths) - 1)
        self.held_out = sorted(paths[index] for index in order[:kept])
        self.practised = self.files.only(order[kept:])
        self.contents = {path.relative_to(self.root).as_posix(): path.stat().st_size for path in paths}

    @functools.cached_property
    def _goals(self) -> Goals:
        firsts = {}
        for path in self.held_out:
            try:
                audio = read_excerpt(path, ANALYSIS_RATE, 0, _SEARCHED, self.channel)
                if len(audio) < ANALYSIS_RATE // 20 or not audio.any():
                    raise InputError("no speech found")
                firsts[str(path.relative_to(self.root))] = phrases(audio)[0].pieces(_SCORED_FRAMES)[0]
            except InputError as error:
                self.note([str(error) if str(path) in str(error) else f"{path}: {error}"])
        if not firsts:
            raise InputError("; ".join(["none of the held-out recordings can be scored", *self.problems[:5]]))
        return Goals.of_heard(firsts)
