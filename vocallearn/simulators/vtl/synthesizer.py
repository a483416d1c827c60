"""VocalTractLab as a torch module."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vocallearn.errors import InputError, SimulatorError
from vocallearn.formats.gestural_score import Score, format_score
from vocallearn.formats.tract_sequence import STATE_RATE, parse_tract_sequence, resample_frames
from vocallearn.simulators.base import Synthesizer
from vocallearn.simulators.vtl import worker
from vocallearn.simulators.vtl.pool import run_jobs
from vocallearn.simulators.vtl.speaker import load_speaker


class VocalTractLab(Synthesizer):
    """Peter Birkholz's articulatory synthesizer, run on the CPU in worker processes. It has no gradient.

    Args:
        speaker: a speaker file; by default the library's adult male, JD3.
        workers: processes; by default one for each core.
        timeout: a worker counts as hung after this many seconds, times the sound's seconds if over one.
    """

    def __init__(
        self,
        speaker: str | Path | None = None,
        frame_rate: float = 100,
        workers: int | None = None,
        timeout: float = 120,
    ) -> None:
        loaded = load_speaker(Path(speaker or worker.DEFAULT_SPEAKER).absolute())
        super().__init__(loaded.limits, 44_100, frame_rate)
        self.speaker, self.workers, self.timeout = loaded, workers, timeout

    def synthesize(self, parameters: Tensor, lengths: Tensor | None) -> Tensor:
        batch, time, _ = parameters.shape
        frames = parameters.detach().cpu().double().numpy()
        ends = [time] * batch if lengths is None else lengths.tolist()
        jobs = {f"trajectory {item}": (frames[item, :end], self.hop) for item, end in enumerate(ends)}
        audio = torch.zeros(batch, (time - 1) * self.hop)
        for item, sound in enumerate(self.run(worker.synthesize, jobs, seconds=time / self.frame_rate)):
            audio[item, : len(sound)] = torch.from_numpy(sound)
            if not audio[item].isfinite().all():
                raise SimulatorError(f"VocalTractLab became unstable on trajectory {item}")
        return audio.to(parameters.device)

    def articulate(self, scores: Mapping[str, Score], frames: int | None = None) -> list[Tensor]:
        """The `(time, 30)` parameters of each named gestural score: `frames` of them, or all that it lasts."""
        for name, score in scores.items():
            self._check_shapes(name, score)
        jobs = {name: (format_score(score),) for name, score in scores.items()}
        sequences = map(parse_tract_sequence, self.run(worker.score_to_tract_sequence, jobs))
        return [self.clip(resample_frames(each, STATE_RATE, self.frame_rate, frames).float()) for each in sequences]

    def run(
        self, function: Callable[..., Any], jobs: Mapping[str, tuple[Any, ...]], seconds: float = 1
    ) -> Iterator[Any]:
        """`run_jobs` with this speaker and these workers, for jobs on up to `seconds` of speech."""
        return run_jobs(function, jobs, self.speaker.path, self.workers, self.timeout * max(1, seconds))

    def _check_shapes(self, name: str, score: Score) -> None:
        """The library would take an unknown shape in silence."""
        for tier, gestures in score.items():
            known = self.speaker.glottis_shapes if tier == "glottal-shape" else self.speaker.tract_shapes
            for gesture in gestures:
                if isinstance(gesture.target, str) and gesture.target not in known:
                    raise InputError(f"{name}: {self.speaker.path.name} has no {tier} shape '{gesture.target}'")
