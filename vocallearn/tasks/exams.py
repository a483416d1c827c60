"""Scoring a learner's one pass on sounds that it has not practised, always through the real VocalTractLab."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from vocallearn.data.syllables import Goals
from vocallearn.data.tutor import Examples
from vocallearn.distributed import shared_out
from vocallearn.evaluation.scorer import Scorer, Verdict
from vocallearn.features import MFCC
from vocallearn.features.hearing import Heard
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.perception import Percept


@dataclass
class Imitations:
    """Each member's imitation of each syllable. Tensors are `(members, batch, ...)`."""

    goals: Goals
    articulation: Tensor
    audio: Tensor
    features: Tensor
    verdicts: list[Verdict]
    scores: list[dict[str, Any]]

    def for_practice(self) -> tuple[Tensor, Examples]:
        """The goals' sounds and the imitations; each iteration has fresh goals."""
        return self.goals.audio, Examples(self.articulation, self.features)


@dataclass
class SpeechImitations:
    goals: dict[str, Heard]
    audio: list[Tensor]
    scores: dict[str, float]

    def for_practice(self) -> tuple[None, None]:
        """Nothing: the same goals are scored in every iteration."""
        return None, None


class SyllableExam(nn.Module):
    """The errors of the paper's figure 3, and the listener's verdict.

    With a tract of another length, the listener hears the learner scaled to the tutor's.
    """

    def __init__(self, voice: VocalTractLab, scorer: Scorer) -> None:
        super().__init__()
        self.voice, self.scorer = voice, scorer

    def forward(self, goals: Goals, learner: Learner, articulation: Tensor | None = None) -> Imitations:
        """Score `(members, batch, time, 30)` articulation, by default the learner's one pass."""
        if articulation is None:
            frames = goals.audio.shape[1] // self.voice.hop + 1
            guess = learner.imitate(learner.ear.at(goals.audio, self.voice.sample_rate))[..., :frames, :]
            articulation = self.voice.clip(guess.view(-1, *guess.shape[-3:]))
        audio = shared_out(self.voice, articulation.flatten(0, 1)).unflatten(0, articulation.shape[:2])
        features = torch.stack([self.voice.mfcc(member) for member in audio])
        errors = {"inverse_mse": self.scorer.error(features, self.scorer.ear(goals.audio))}
        if learner.forward_model is not None:
            errors["forward_mse"] = self.scorer.error(learner.predict(articulation), features)
        verdicts = [self.scorer.listen(member, goals.syllable) for member in audio]
        scores = [
            summarise({name: each[member] for name, each in errors.items()} | verdict.correct(), goals.trained)
            for member, verdict in enumerate(verdicts)
        ]
        return Imitations(goals, articulation, audio, features, verdicts, scores)


class SpeechExam(nn.Module):
    """Distances of sound without labels: `Percept`'s in dB, and those of the learner's own ear and models.

    They show progress. Whether the words are understood is for `vocallearn evaluate` to say.
    """

    def __init__(self, voice: VocalTractLab, tube: TubeTract) -> None:
        super().__init__()
        self.voice, self.tube = voice, tube

    def forward(self, goals: dict[str, Heard], learner: Learner) -> SpeechImitations:
        articulations = Imitator(learner, self.tube, [], voice=self.voice).attempts(list(goals.values()))
        sounds, ear, rows = self.voice.speak(articulations), learner.ear, []
        for goal, articulation, audio in zip(goals.values(), articulations, sounds, strict=True):
            heard, spoken = ear.listen(goal), ear.at(audio[None], self.voice.sample_rate)[0]
            others = {"inverse_mse": heard}
            if learner.forward_model is not None:
                others["forward_mse"] = learner.predict(articulation[None]).view_as(spoken)
            scaler = learner.sound_scaler
            row = {name: (scaler(spoken) - scaler(other)).square().mean() for name, other in others.items()}
            row["distance_db"] = Percept.of([goal], channel=2).distance(self.voice.mfcc.mel(audio[None]))[0]
            if not isinstance(ear, MFCC):
                row["ear_distance"] = ear.distances(heard, spoken).mean()
            rows.append(row)
        return SpeechImitations(
            goals, sounds, {name: sum(r[name].item() for r in rows) / len(rows) for name in rows[0]}
        )


def summarise(values: dict[str, Tensor], trained: Tensor) -> dict[str, Any]:
    """Means of `(batch,)` scores: over all syllables, and apart for the trained and the unseen ones."""

    def means(chosen: Tensor) -> dict[str, Any]:
        return {name: value.cpu()[chosen.cpu()].mean().item() for name, value in values.items()}

    groups = {"trained": trained, "unseen": ~trained}
    return means(torch.ones_like(trained)) | {name: means(group) for name, group in groups.items() if group.any()}
