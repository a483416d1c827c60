"""The interface of a way to practise, and the paper's way."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from vocallearn.data.syllables import Examples
from vocallearn.distributed import shared_out
from vocallearn.errors import InputError
from vocallearn.simulators import Synthesizer, VocalTractLab
from vocallearn.tasks.imitation import learn_examples, learn_pairs
from vocallearn.tasks.learner import Learner


class Practice(nn.Module, ABC):
    """Trains a learner that speaks through `body`. It gets sounds and articulation, never the listener."""

    def __init__(self, body: Synthesizer) -> None:
        super().__init__()
        self.body = body

    def start(self, learner: Learner, examples: Examples | None) -> None:
        """Make the initial models, from nothing but the arguments."""
        if examples is None:
            raise InputError("this practice starts from supervised examples; set data.examples to 1 or more")
        learn_examples(learner, examples)

    @abstractmethod
    def forward(self, learner: Learner, goals: Tensor, spoken: Examples, iteration: int) -> None:
        """Learn from the goals' `(batch, time, 40)` mel power and each member's spoken imitation of them."""

    def perform(self, learner: Learner, goals: Tensor) -> Tensor | None:
        """`(members, batch, time, 30)` imitations that are better than one pass, if this practice has any."""
        return None


class LearnFromImitations(Practice):
    """Algorithm 1 of Philippsen et al. 2014: each imitation and its own sound are a new training pair."""

    def forward(self, learner: Learner, goals: Tensor, spoken: Examples, iteration: int) -> None:
        articulation, features = spoken
        if not isinstance(self.body, VocalTractLab):
            features = torch.stack([shared_out(self.body.features, member) for member in articulation])
        learn_pairs(learner, articulation, features)
