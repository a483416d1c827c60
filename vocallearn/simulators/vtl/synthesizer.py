"""VocalTractLab as a torch module."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vocallearn.errors import InputError, SimulatorError
from vocallearn.features.mel import FLOOR_DB
from vocallearn.formats.gestural_score import Gesture, Score, format_score, parse_score
from vocallearn.formats.segments import Segment, format_segments
from vocallearn.formats.tract_sequence import STATE_RATE, TRACT_VALUES, parse_tract_sequence
from vocallearn.resampling import resample_frames
from vocallearn.simulators.base import Synthesizer
from vocallearn.simulators.vtl import worker
from vocallearn.simulators.vtl.pool import run_jobs
from vocallearn.simulators.vtl.speaker import load_speaker

# Surface, rib and point of UL, LL, LI, TT, TB and TR. The first four are the library's own EMA points; the
# last two lie further forward than its own, where coils can be glued.
_FLESH_POINTS = [(4, 8, 9), (5, 8, 9), (18, 16, 4), (16, 30, 5), (16, 23, 5), (16, 17, 5)]
_INCISOR = (5.3, -0.64)  # cm, in the library's axes
_FRAMES_PER_JOB = 16
_NO_PHONE = "no-such-phone"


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
        floor_db: float = FLOOR_DB,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be 1 or more, got {workers}")
        loaded = load_speaker(Path(speaker or worker.DEFAULT_SPEAKER).absolute())
        super().__init__(loaded.limits, 44_100, frame_rate, floor_db)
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

    def scores_for(self, utterances: Mapping[str, list[Segment]]) -> dict[str, Score]:
        """The gestural score that the library's own rules give each named sequence of phones."""
        self._check_phones(utterances)
        jobs = {name: (format_segments(segments),) for name, segments in utterances.items()}
        texts = self.run(worker.segments_to_score, jobs)
        return {name: parse_score(text, name) for name, text in zip(jobs, texts, strict=True)}

    def tubes(self, tract: Tensor) -> tuple[Tensor, ...]:
        """The area (cm^2) and length (cm) of 40 sections, glottis to lips, for `(..., 19)` tract values."""
        return self._measure(worker.tubes, tract).unbind(-2)

    def tract_length(self) -> float:
        """In cm, in the neutral posture."""
        return self.tubes(self.speaker.neutral[None, :TRACT_VALUES])[1].sum().item()

    def transfer_function(self, tract: Tensor, size: int = 8192) -> tuple[Tensor, Tensor]:
        """Frequencies in Hz, and there the magnitude of lip flow over glottal flow, for `(..., 19)` values."""
        magnitude = self._measure(worker.transfer_magnitudes, tract, size)[..., 1 : size // 2]
        return torch.arange(1, size // 2) * (self.sample_rate / size), magnitude

    def posture(self, shape: str, glottis: str = "modal") -> Tensor:
        """The 30 parameters of one of the speaker's vowel shapes with one of its glottal shapes."""
        self._check_shapes("posture", {"vowel": [Gesture(shape, 0)], "glottal-shape": [Gesture(glottis, 0)]})
        parts = self.run(worker.shape, {"the vowel": (shape, "tract"), "the glottis": (glottis, "glottis")})
        return self.clip(torch.cat([torch.from_numpy(part) for part in parts]).float())

    def flesh_points(self, tract: Tensor) -> Tensor:
        """The 12 EMA channels of `(..., 19)` tract values, in mm from the upper incisor, x back and y up."""
        points = self._measure(worker.flesh_points, tract, _FLESH_POINTS)
        return ((points - points.new_tensor(_INCISOR)) * points.new_tensor([-10, 10])).flatten(-2)

    def _measure(self, function: Callable[..., Any], tract: Tensor, *arguments: Any) -> Tensor:
        """A worker function of `(frames, 19)` states, applied to `(..., 19)` tract values across the pool."""
        frames = tract.detach().cpu().double().flatten(0, -2)
        neutral_glottis = self.speaker.neutral[TRACT_VALUES:].expand(len(frames), -1)
        self.checked(torch.cat([frames, neutral_glottis], -1)[:, None].expand(-1, 2, -1), None)
        states = frames.clamp(*self.speaker.limits[:, :TRACT_VALUES]).numpy()
        starts = range(0, len(frames), _FRAMES_PER_JOB)
        jobs = {f"frames from {start} on": (states[start : start + _FRAMES_PER_JOB], *arguments) for start in starts}
        results = torch.cat([torch.from_numpy(part) for part in self.run(function, jobs)])
        return results.float().unflatten(0, tract.shape[:-1]).to(tract.device)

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

    def _check_phones(self, utterances: Mapping[str, list[Segment]]) -> None:
        """The library takes an unknown phone in silence too, so it is unknown if it acts like a made-up one."""
        users = {segment.phone: name for name, segments in utterances.items() for segment in segments}
        phones = [_NO_PHONE, *filter(None, users)]
        probes = {phone: (format_segments([Segment(p, 0.1) for p in ("i", phone, "u")]),) for phone in phones}
        ignored, *scores = self.run(worker.segments_to_score, probes)
        for phone, score in zip(phones[1:], scores, strict=True):
            if score == ignored:
                raise InputError(f"{users[phone]}: VocalTractLab has no phone '{phone}'; it uses German SAMPA")
