"""Refinement with recordings of people as the tutor."""

import copy
from typing import Any

import torch
from torch import Tensor

from vocallearn.features.hearing import Heard
from vocallearn.padding import frame_mask, pad
from vocallearn.tasks.closed_form import ClosedFormTask
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.perception import match_weights

_SCORES = ("forward_mse", "inverse_mse", "distance_db")


class RecordingRefinement(ClosedFormTask):
    """The inverse model learns to give in one pass what polishing finds for this tutor's voice and microphone.

    As in `Refinement`, an epoch scores first and practises after, and the last one only scores. The networks
    are ensembles of one. An iteration's practice weighs `share` of all that the learner has learnt before.
    """

    def __init__(self, imitator: Imitator, share: float = 0.1) -> None:
        super().__init__()
        self.learner, self.initial = imitator.learner, copy.deepcopy(imitator.learner)
        self.imitator, self.voice, self.share = imitator, imitator.voice, share
        self.stages: dict[str, list[Tensor]] = {}  # imitations of the held-out recordings

    @torch.no_grad()
    def training_step(self, batch: dict[str, list[Heard]]) -> None:
        scores, self.stages["after"] = self._score(self.learner, batch["held_out"])
        self.history.append(scores)
        if self.current_epoch + 1 == self.trainer.max_epochs:
            self.stages = {"before": self._score(self.initial, batch["held_out"])[1]} | self.stages
        else:
            self._practise(batch["practised"])

    def _score(self, learner: Learner, recordings: list[Heard]) -> tuple[dict[str, float], list[Tensor]]:
        articulations = Imitator(learner, self.imitator.tube, [], voice=self.voice)(recordings)
        sounds, mfcc, rows = self.voice.speak(articulations), self.voice.mfcc, []
        for recording, articulation, audio in zip(recordings, articulations, sounds, strict=True):
            goals, power = self.imitator.percept([recording]), mfcc.mel(audio[None])
            spoken = learner.sound_scaler(mfcc.from_mel(power))
            others = map(learner.sound_scaler, (learner.predict(articulation[None]), mfcc.from_mel(goals.power)))
            rows.append([*((spoken - other).square().mean().item() for other in others), goals.distance(power).item()])
        return dict(zip(_SCORES, torch.tensor(rows).mean(0).tolist(), strict=True)), sounds

    def _practise(self, pieces: list[Heard]) -> None:
        learner, mfcc, goals = self.learner, self.voice.mfcc, self.imitator.percept(pieces)
        attempts, lengths = pad(self.imitator.attempts(pieces))
        power = self.voice.mel_power(attempts, lengths)
        weights = match_weights(goals.distance(power))[:, None] * frame_mask(lengths, attempts.shape[1])
        x = learner.articulation_scaler(attempts)
        heard, spoken = (learner.sound_scaler(mfcc.from_mel(each, lengths)) for each in (goals.power, power))
        for model, pair in ((learner.inverse_model, (heard, x)), (learner.forward_model, (x, spoken))):
            model.partial_fit(*pair, lengths, weights * (self.share * model.readout.frames.item() / weights.sum()))

    def structures(self) -> dict[str, Any]:
        return {"learner": self.learner.structure(self.voice.speaker.digest)}
