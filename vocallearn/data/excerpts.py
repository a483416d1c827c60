"""Clips of speech from files, each read when it is drawn."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from vocallearn.data.degradation import Degradation
from vocallearn.data.draws import Batch, Clips
from vocallearn.errors import InputError
from vocallearn.features.hearing import Heard, hear, hear_with_pitch
from vocallearn.features.sounds import Sounds
from vocallearn.formats.audio import duration, find_audio, read_excerpt
from vocallearn.rates import ANALYSIS_RATE, HOP
from vocallearn.seeding import choose, generator_for, uniform

SECONDS = 3.0  # of a clip
_SHORTEST = ANALYSIS_RATE // 10  # samples
_TRIES = 100  # to find speech; then the best of them is taken
_ENOUGH_SPEECH = 0.35  # of a clip's frames
_ABOVE_QUIET = 4.0  # times the power of the quietest frames
_RECORDED_SHARE = 0.2  # of the clips get recorded noise, where there is any
# A clip that is read at one of these rates and heard at 16 kHz is 0.84 to 1.23 times as fast and as high.
_READ_RATES = (13_000, 14_000, 15_000, 16_000, 16_000, 16_000, 17_000, 19_000)


class Files:
    """Recordings with their durations, which come from the headers. Nothing is decoded."""

    def __init__(self, paths: Sequence[Path], seconds: Sequence[float]) -> None:
        self.paths = list(paths)
        self.seconds = torch.tensor(seconds, dtype=torch.float64)
        self._ends = self.seconds.cumsum(0)

    @classmethod
    def under(cls, folder: Path, problems: list[str]) -> "Files":
        """A file that cannot be opened is added to `problems`."""
        seconds = {}
        listing = find_audio(folder)
        for note in listing.notes():
            logging.getLogger(__name__).warning(note)
        for path in listing.paths:
            try:
                seconds[path] = duration(path)
            except InputError as error:
                problems.append(str(error))
        return cls(list(seconds), list(seconds.values()))

    def only(self, indices: Sequence[int]) -> "Files":
        return Files([self.paths[index] for index in indices], self.seconds[list(indices)].tolist())

    def excerpt(self, rate: int, channel: int | None, generator: torch.Generator) -> Tensor:
        """Up to 48,000 samples at `rate`, from anywhere: a file is drawn by its duration."""
        moment = uniform(0, self._ends[-1].item(), generator)
        index = min(int(torch.searchsorted(self._ends, moment)), len(self.paths) - 1)
        samples = round(SECONDS * ANALYSIS_RATE)
        start = uniform(0, max(0, self.seconds[index].item() - samples / rate), generator)
        return read_excerpt(self.paths[index], rate, start, (samples + 1) / rate, channel)[:samples]


@dataclass
class Excerpts(Clips):
    """Args:
    augment: change each clip's speed, and give it a `Degradation`.
    noise: recordings of noise for that.
    pitch: measure it, which is a third of the work; or else take each clip to have none.
    """

    files: Files
    seed: int
    channel: int | None
    augment: bool
    noise: Files | None
    pitch: bool = True

    def batch(self, iteration: int, numbers: range) -> Batch:
        problems: list[str] = []
        clips = Sounds.of_heard([self._clip(number, problems) for number in numbers])
        if not self.augment:
            return Batch(clips, problems=tuple(problems))
        assert clips.audio is not None
        degradation = Degradation.joined(
            [self._degradation(number, problems) for number in numbers], clips.audio.shape[1]
        )
        return Batch(clips, degradation, problems=tuple(problems))

    def _clip(self, number: int, problems: list[str]) -> Heard:
        generator = generator_for(self.seed, "clips", number)
        rate = choose(_READ_RATES, generator) if self.augment else ANALYSIS_RATE
        best, most = None, -1.0
        for _ in range(_TRIES):
            try:
                audio = self.files.excerpt(rate, self.channel, generator)
            except InputError as error:
                problems.append(str(error))
                continue
            if len(audio) >= _SHORTEST and audio.any() and (share := speech_share(audio)) > most:
                best, most = audio, share
            if most >= _ENOUGH_SPEECH:
                break
        if best is None:
            raise InputError("; ".join(["found no speech in the recordings", *list(dict.fromkeys(problems))[:5]]))
        return hear(best, ANALYSIS_RATE) if self.pitch else hear_with_pitch(best, ANALYSIS_RATE, None)

    def _degradation(self, number: int, problems: list[str]) -> Degradation:
        generator = generator_for(self.seed, "degradation", number)
        recorded = None
        if self.noise is not None and uniform(0, 1, generator) < _RECORDED_SHARE:
            try:
                recorded = self.noise.excerpt(choose(_READ_RATES, generator), None, generator)
            except InputError as error:
                problems.append(str(error))
        return Degradation.drawn(generator, recorded)


def speech_share(audio: Tensor) -> float:
    """The share of the frames of `(samples,)` that stand out from the quietest tenth, as a room's noise does not."""
    power = audio.diff().unfold(0, 2 * HOP, HOP).square().mean(1)
    quiet = power.quantile(0.1).clamp_min(1e-6 * power.max())
    return (power > _ABOVE_QUIET * quiet).float().mean().item()
