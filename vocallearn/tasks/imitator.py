"""Imitating recordings of people: a first pass, then polishing."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vocallearn.features import log_mel
from vocallearn.features.hearing import Heard
from vocallearn.padding import hold_last, pad
from vocallearn.seeding import generator_for
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.tube.acoustics import chunk_frames
from vocallearn.tasks.gestures import gestures_for
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.perception import Percept
from vocallearn.tasks.practice.strategies import Polish, Rehearsal, Strategy

_F0, _PRESSURE = PARAMETERS.index("F0"), PARAMETERS.index("PR")
_INVERSE_SHARE = 0.3  # of a vowel in the first pass; the rest is its gesture


class Imitator(nn.Module):
    """From `Heard` recordings to articulation with their timing and intonation, in the learner's own register.

    The first pass is the inverse model's. A learner with a transcriber makes the consonants by its own gestures
    instead, and does not polish them; each vowel starts between its gesture and the inverse model's answer.

    Args:
        strategies: what improves the first pass; by default polishing, and with an empty list nothing.
        channel: see `Percept`.
        oddness, roughness: see `Rehearsal`.
        voice: turns gestures into movement; by default the library's own speaker.
    """

    def __init__(
        self,
        learner: Learner,
        tube: TubeTract,
        strategies: Sequence[Strategy] | None = None,
        channel: int = 2,
        oddness: float = 1.0,
        roughness: float = 10.0,
        voice: VocalTractLab | None = None,
    ) -> None:
        super().__init__()
        self.learner, self.tube, self.voice = learner, tube, voice or VocalTractLab()
        self.strategies = [Polish(20, 0.04)] if strategies is None else list(strategies)
        self.channel, self.oddness, self.roughness = channel, oddness, roughness

    @torch.no_grad()
    def forward(self, recordings: Sequence[Heard]) -> list[Tensor]:
        """Each recording's `(time, 30)` articulation. Time and memory grow in proportion to the sound."""
        pieces = [each.pieces() for each in recordings]
        attempts = iter(self.attempts([piece for each in pieces for piece in each]))
        results = []
        for recording, own in zip(recordings, pieces, strict=True):
            articulation = torch.cat([next(attempts) for _ in own])
            if recording.f0 is not None:
                articulation[:, _F0] = (
                    recording.f0.to(articulation) / recording.f0.median() * self.learner.prior.mean[_F0]
                )
            articulation[recording.pauses().to(articulation.device), _PRESSURE] = 0
            results.append(self.tube.clip(articulation))
        return results

    def attempts(self, pieces: Sequence[Heard]) -> list[Tensor]:
        """The articulation of short pieces, without intonation; those of like length share a batch."""
        order = sorted(range(len(pieces)), key=lambda index: -len(pieces[index].power))
        results: dict[int, Tensor] = {}
        while order:
            size = max(1, chunk_frames(self.tube.limits.device) // len(pieces[order[0]].power))
            batch, order = order[:size], order[size:]
            results |= zip(batch, self._rehearse([pieces[index] for index in batch]), strict=True)
        return [results[index] for index in range(len(pieces))]

    def percept(self, pieces: Sequence[Heard]) -> Percept:
        device = self.tube.limits.device
        floor = torch.stack([each.floor for each in pieces]).to(device)
        spacing = floor.new_tensor([each.spacing for each in pieces])[:, None, None]
        return Percept(*pad([each.power.to(device) for each in pieces]), floor, self.channel, spacing)

    def _rehearse(self, pieces: Sequence[Heard]) -> list[Tensor]:
        goals = self.percept(pieces)
        rehearsal = Rehearsal(
            goals, self.tube, self.learner.prior, generator_for("imitate"), None, self.oddness, self.roughness
        )
        attempts = self._inverted(goals)
        if (transcriber := self.learner.transcriber) is not None:
            powers = [piece.power.to(attempts) for piece in pieces]
            gestures, rehearsal.freedom = gestures_for(powers, transcriber, self.voice)
            attempts = torch.lerp(gestures, attempts, _INVERSE_SHARE * rehearsal.freedom)
        attempts = self.tube.clip(hold_last(attempts, goals.lengths))
        for strategy in self.strategies:
            attempts = strategy(attempts, rehearsal)
        return [attempt[: len(piece.power)] for attempt, piece in zip(attempts, pieces, strict=True)]

    def _inverted(self, goals: Percept) -> Tensor:
        """The inverse model's answer. It would fill a silence with sound, so its breath follows the loudness."""
        features = self.tube.mfcc.from_mel(goals.power, goals.lengths)
        attempts = self.learner.imitate(features, goals.lengths).view(*features.shape[:2], -1)
        loudness = log_mel(goals.power.sum(-1, keepdim=True))[..., 0]
        attempts[..., _PRESSURE] *= ((loudness + 42) / 25).clamp(0.02, 1)
        return attempts
