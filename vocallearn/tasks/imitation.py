"""What supervised learning and refinement share: speaking, scoring, and learning from pairs."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from vocallearn.data.syllables import Examples, Goals
from vocallearn.distributed import own_share, shared_out, summed
from vocallearn.evaluation.scorer import Scorer, Verdict
from vocallearn.nn import EchoStateNetwork
from vocallearn.simulators import VocalTractLab
from vocallearn.tasks.closed_form import ClosedFormTask
from vocallearn.tasks.learner import Learner


@dataclass
class Imitations:
    """Each member's imitation of each goal. Tensors are `(members, batch, ...)`."""

    goals: Goals
    articulation: Tensor
    audio: Tensor
    features: Tensor
    verdicts: list[Verdict]
    scores: list[dict[str, Any]]


class ImitationTask(ClosedFormTask):
    """Holds a learner, whose networks are ensembles of one or more members, and its scores by iteration and member.

    Imitations are always scored through `voice`, the real VocalTractLab. A learner with a tract of another
    length hears the tutor scaled to its own voice, and the listener hears the learner scaled to the tutor's.
    """

    def __init__(self, learner: Learner, voice: VocalTractLab, scorer: Scorer) -> None:
        super().__init__()
        self.learner, self.voice, self.scorer = learner, voice, scorer
        learner.floor_db = voice.mfcc.floor_db
        self.stages: dict[str, Imitations] = {}  # of the latest goals: "after", and "before" or "polished"

    def imitate(self, goals: Goals, learner: Learner) -> Imitations:
        """Imitate in one pass, and measure the errors of the paper's figure 3 and the listener's verdict."""
        return self.judge(goals, self.voice.clip(learner.imitate(self.scorer.ear(goals.audio))), learner)

    def judge(self, goals: Goals, articulation: Tensor, learner: Learner) -> Imitations:
        audio = shared_out(self.voice, articulation.flatten(0, 1)).unflatten(0, articulation.shape[:2])
        features = torch.stack([self.voice.mfcc(member) for member in audio])
        forward_errors = self.scorer.error(learner.predict(articulation), features)
        inverse_errors = self.scorer.error(features, self.scorer.ear(goals.audio))
        verdicts = [self.scorer.listen(member, goals.syllable) for member in audio]
        scores = [
            summarise({"forward_mse": forward, "inverse_mse": inverse} | verdict.correct(), goals.trained)
            for forward, inverse, verdict in zip(forward_errors, inverse_errors, verdicts, strict=True)
        ]
        return Imitations(goals, articulation, audio, features, verdicts, scores)

    def record(self, imitations: Imitations) -> None:
        self.stages = {"after": imitations}
        self.history.append(imitations.scores)

    def structures(self) -> dict[str, Any]:
        return {"learner": self.learner.structure(self.voice.speaker.digest)}


def learn_examples(learner: Learner, examples: Examples) -> None:
    """`Learner.fit`, shared among the processes."""
    learner.start(*examples)
    learn_pairs(learner, *examples)


def learn_pairs(learner: Learner, articulation: Tensor, features: Tensor) -> None:
    """`Learner.partial_fit`, shared among the processes."""
    x, y = learner.articulation_scaler(articulation), learner.sound_scaler(features)
    update(learner.forward_model, x, y)
    update(learner.inverse_model, y, x)


def update(network: EchoStateNetwork, x: Tensor, y: Tensor, weights: Tensor | None = None) -> None:
    """`partial_fit`, with each process summing the statistics of its share of the sequences."""
    own = own_share(x.shape[-3])
    moments = torch.zeros_like(network.readout.moments)
    if own.stop > own.start:
        share = None if weights is None else weights[..., own, :]
        moments = network.moments_of(x[..., own, :, :], y[..., own, :, :], weights=share)
    network.readout.partial_fit_moments(summed(moments))


def summarise(values: dict[str, Tensor], trained: Tensor) -> dict[str, Any]:
    """Means of `(batch,)` scores: over all syllables, and apart for the trained and the unseen ones."""

    def means(chosen: Tensor) -> dict[str, Any]:
        return {name: value.cpu()[chosen.cpu()].mean().item() for name, value in values.items()}

    groups = {"trained": trained, "unseen": ~trained}
    return means(torch.ones_like(trained)) | {name: means(group) for name, group in groups.items() if group.any()}
