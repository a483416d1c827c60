"""Active refinement: search in the head, confirm aloud, and learn from what matched."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from vocallearn.distributed import map_distributed
from vocallearn.errors import InputError
from vocallearn.seeding import generator_for
from vocallearn.simulators import Synthesizer, TubeTract
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.losses import SpectralLoss, match_weights
from vocallearn.tasks.pairs import Pairs
from vocallearn.tasks.practice.babbling import Babbling
from vocallearn.tasks.practice.base import Lesson, Practice, learn_examples, tutor_examples
from vocallearn.tasks.practice.strategies import Polish, Recall, Regularisation, Rehearsal, Strategy

_GROUP = 16  # goals that are rehearsed together, with one random stream


class ActivePractice(Practice):
    """Each imitation is improved by the `strategies`, in order, on `tube`. Then both models learn from it.

    The inverse model learns the best attempt as the answer to the goal and to the attempt's own sound.
    An attempt weighs less the worse it matched. Where `body` has spoken it, that
    real sound decides, so an attempt that only works on the tube teaches little.

    Args:
        budget: attempts in each iteration that `body` speaks; the others are only imagined.
        selectivity: see `match_weights`.
        babbling: start from this instead of the examples.
        rehearsal: keywords of `Rehearsal`: the weights of the prior.
        channel: see `SpectralLoss`.
    """

    def __init__(
        self,
        body: Synthesizer,
        tube: TubeTract,
        strategies: Mapping[str, Strategy | None] | None = None,
        budget: int = 32,
        selectivity: float = 3.0,
        babbling: Babbling | None = None,
        rehearsal: Regularisation | None = None,
        channel: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(body)
        if budget < 0:
            raise InputError(f"budget must be 0 or more, got {budget}")
        if strategies is None:
            strategies = {"recall": Recall(trial=Polish(8, 0.05)), "polish": Polish(30, 0.04)}
        self.tube, self.strategies = tube, [each for each in strategies.values() if each is not None]
        self.budget, self.selectivity = budget, selectivity
        self.babbling, self.prices, self.channel, self.seed = babbling, rehearsal or {}, channel, seed
        self.memory = torch.empty(1, 0)  # (members or 1, movements, time, 30): the examples, or the latest attempts

    def embody(self, learner: Learner) -> None:
        self.body, self.tube = learner.embodied(self.body), learner.embodied(self.tube)

    def start(self, learner: Learner, tutor: Any) -> None:
        if self.babbling is not None:
            learn_examples(learner, self.babbling(self.tube, generator_for(self.seed, "babbling")))
        else:
            super().start(learner, tutor)

    def perform(self, learner: Learner, lesson: Lesson) -> Tensor:
        return self._improve(learner, lesson, "perform")[0]

    def forward(self, learner: Learner, lesson: Lesson) -> None:
        assert lesson.spoken is not None
        (best, goals), lengths = self._improve(learner, lesson, lesson.iteration), lesson.spoken.lengths
        if self.babbling is not None:
            self.memory = best
        aloud = torch.randperm(len(goals), generator=generator_for(self.seed, "practice", lesson.iteration))[
            : self.budget
        ]
        power = torch.stack([map_distributed(self.tube.mel_power, member, lengths) for member in best])
        if len(aloud):
            ends = None if lengths is None else lengths[aloud]
            power[:, aloud] = torch.stack([map_distributed(self.body.mel_power, each[aloud], ends) for each in best])
        distance = SpectralLoss(goals, lengths, channel=self.channel).distance(power)
        weights = match_weights(distance, self.selectivity)[..., None]
        own, heard = (self.tube.mfcc.from_mel(each, lengths) for each in (power, goals))
        blocks = [
            Pairs(best, heard, lengths, weights, ("inverse",)),
            Pairs(best, own, lengths, weights, ("inverse",)),
            Pairs(best, own, lengths, models=("forward",)),
            Pairs(*lesson.spoken, models=("forward",)),
        ]
        learner.learn((each.own_share() for each in blocks), distributed=True)

    @torch.no_grad()
    def _improve(self, learner: Any, lesson: Any, occasion: int | str) -> tuple[Tensor, Tensor]:
        """The `(members, batch, time, 30)` imitations after the strategies, and the goals' mel power."""
        imitations, _, lengths = lesson.spoken
        goals = learner.ear.mel(lesson.goals.audio, self.tube.sample_lengths(lengths))
        if self.babbling is None and not self.memory.numel() and lesson.tutor.examples_each:
            self.memory = tutor_examples(learner, lesson.tutor).articulation[None]

        def improve(member: int, groups: Tensor) -> Tensor:
            memory, results = self.memory[member % len(self.memory)].to(goals), []
            for start in groups.tolist():
                group, generator = slice(start, start + _GROUP), generator_for(self.seed, occasion, start)
                loss = SpectralLoss(goals[group], None if lengths is None else lengths[group], channel=self.channel)
                rehearsal = Rehearsal(loss, self.tube, learner.prior, generator, memory, **self.prices)
                attempts = imitations[member, group]
                for strategy in self.strategies:
                    attempts = strategy(attempts, rehearsal)
                results.append(attempts)
            return torch.cat(results)

        starts = torch.arange(0, len(goals), _GROUP, device=goals.device)
        return torch.stack([map_distributed(partial(improve, each), starts) for each in range(len(imitations))]), goals

    def get_extra_state(self) -> Any:
        return self.memory

    def set_extra_state(self, state: Any) -> None:
        self.memory = state
