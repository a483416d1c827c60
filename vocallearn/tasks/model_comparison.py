"""Table I of Philippsen et al. 2014: training and generalisation errors of the forward and inverse model."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from vocallearn.data.syllables import WholeCorpus
from vocallearn.distributed import shared_out
from vocallearn.evaluation.scorer import Scorer
from vocallearn.simulators import VocalTractLab
from vocallearn.tasks.closed_form import ClosedFormTask
from vocallearn.tasks.crossval import leave_one_out, predict_by_fold
from vocallearn.tasks.learner import Learner


class CrossValidation(ClosedFormTask):
    """One epoch for each named learner. Every score is a list over the members of its ensemble.

    The forward errors cover the whole corpus. The inverse model's are in sound too, so they come from
    `resynthesised` variants of each syllable, spoken by the first `speaking` members. The training error of a
    syllable is that of the next syllable's fold. `ridges` adds the held-out errors along a path of ridges.
    """

    def __init__(
        self,
        learners: Mapping[str, Learner],
        voice: VocalTractLab,
        scorer: Scorer,
        resynthesised: int = 1,
        speaking: int = 1,
        ridges: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.learners, self.voice, self.scorer = dict(learners), voice, scorer
        self.resynthesised, self.speaking, self.ridges = resynthesised, speaking, list(ridges)

    @torch.no_grad()
    def training_step(self, corpus: WholeCorpus) -> None:
        learner = list(self.learners.values())[self.current_epoch]
        learner.to(self.device).start(*corpus.calibration)
        x, y = learner.articulation_scaler(corpus.articulation), learner.sound_scaler(corpus.features)
        to_scorer = (learner.sound_scaler.half_range / self.scorer.scaler.half_range).square()
        inverse_model, forward_model = learner.reservoirs()
        sides = {"forward": (forward_model, x, y), "inverse": (inverse_model, y, x)}
        forward, inverse = (leave_one_out(*side, corpus.syllable) for side in sides.values())
        result: dict[str, Any] = {
            "forward_training_mse": _mean(forward.training_errors * to_scorer)[0],
            "forward_mse": _mean(forward.held_out_errors * to_scorer)[0],
            "articulatory_mse": _mean(inverse.held_out_errors)[0],
        }
        if self.resynthesised:
            result |= self._resynthesis(learner, inverse.weights[0], corpus)
        if self.ridges:
            ridges = torch.tensor(self.ridges, dtype=torch.float64)
            forward, inverse = (leave_one_out(*side, corpus.syllable, ridges) for side in sides.values())
            errors = {"forward_mse": forward.held_out_errors * to_scorer, "articulatory_mse": inverse.held_out_errors}
            result["path"] = {measure: _mean(each) for measure, each in errors.items()}
        self.history.append(result)

    def _resynthesis(self, learner: Learner, weights: Tensor, corpus: WholeCorpus) -> dict[str, list[float]]:
        chosen = slice(self.resynthesised * len(weights))
        target, syllable = corpus.features[chosen], corpus.syllable[chosen]
        scores: dict[str, list[float]] = {}
        for shift, measure in enumerate(("inverse_mse", "inverse_training_mse")):
            scaled = predict_by_fold(
                learner.reservoirs()[0], weights, learner.sound_scaler(target), (syllable + shift) % len(weights)
            )
            for articulation in self.voice.clip(learner.articulation_scaler.inverse(scaled[: self.speaking])):
                audio = shared_out(self.voice, articulation)
                values = {measure: self.scorer.error(self.voice.mfcc(audio), target)}
                for key, value in (
                    values | (self.scorer.listen(audio, syllable).correct() if shift == 0 else {})
                ).items():
                    scores.setdefault(key, []).append(value.mean().item())
        return scores


def _mean(errors: Tensor) -> list[list[float]]:
    """Over the folds and the outputs, leaving ridges and members."""
    return errors.mean((1, 3)).tolist()
