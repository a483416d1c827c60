"""Active refinement: search in the head, confirm aloud, and learn from what matched."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from vocallearn.data.syllables import Goals
from vocallearn.distributed import shared_out
from vocallearn.errors import InputError
from vocallearn.seeding import generator_for
from vocallearn.simulators import Synthesizer, TubeTract
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.pairs import learn_examples, update
from vocallearn.tasks.practice.babbling import Babbling
from vocallearn.tasks.practice.base import Lesson, Practice
from vocallearn.tasks.practice.perception import Percept, match_weights
from vocallearn.tasks.practice.strategies import Rehearsal, Strategy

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
        rehearsal: keywords of `Rehearsal`: the prior's prices.
        channel: see `Percept`.
    """

    def __init__(
        self,
        body: Synthesizer,
        tube: TubeTract,
        strategies: Mapping[str, Strategy | None],
        budget: int = 32,
        selectivity: float = 3.0,
        babbling: Babbling | None = None,
        rehearsal: Mapping[str, float] | None = None,
        channel: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(body)
        if budget < 0:
            raise InputError(f"budget must be 0 or more, got {budget}")
        self.tube, self.strategies = tube, [each for each in strategies.values() if each is not None]
        self.budget, self.selectivity = budget, selectivity
        self.babbling, self.prices, self.channel, self.seed = babbling, dict(rehearsal or {}), channel, seed
        self.memory = torch.empty(1, 0)  # (members or 1, movements, time, 30): the examples, or the latest attempts

    def start(self, learner: Learner, tutor: Any) -> None:
        if self.babbling is not None:
            learn_examples(learner, self.babbling(self.tube, generator_for(self.seed, "babbling")))
        else:
            super().start(learner, tutor)
            self.memory = tutor.examples().articulation[None]

    def perform(self, learner: Learner, goals: Goals) -> Tensor:
        power = learner.ear.mel(goals.audio)  # type: ignore[operator]
        return self._improve(learner, self.tube.clip(learner.imitate(self.tube.mfcc.from_mel(power))), power, "perform")

    def forward(self, learner: Learner, lesson: Lesson) -> None:
        assert lesson.spoken is not None
        goals, spoken, iteration = learner.ear.mel(lesson.goals), lesson.spoken, lesson.iteration  # type: ignore[operator]
        best = self._improve(learner, spoken.articulation, goals, iteration)
        if self.babbling is not None:
            self.memory = best
        generator, percept = generator_for(self.seed, "practice", iteration), Percept(goals, channel=self.channel)
        aloud = torch.randperm(len(goals), generator=generator)[: self.budget]
        power = torch.stack([shared_out(self.tube.mel_power, member) for member in best])
        if len(aloud):
            power[:, aloud] = torch.stack([shared_out(self.body.mel_power, member[aloud]) for member in best])
        weights = match_weights(percept.distance(power), self.selectivity)[..., None]

        x, tried = (learner.articulation_scaler(each) for each in (best, spoken.articulation))
        y, heard = (learner.sound_scaler(self.tube.mfcc.from_mel(each)) for each in (power, goals))
        inverse, forward = learner.reservoirs()
        update(inverse, torch.cat([heard.expand_as(y), y], 1), x.repeat(1, 2, 1, 1), weights.repeat(1, 2, 1))
        update(forward, torch.cat([x, tried], 1), torch.cat([y, learner.sound_scaler(spoken.features)], 1))

    @torch.no_grad()
    def _improve(self, learner: Learner, imitations: Tensor, goals: Tensor, occasion: int | str) -> Tensor:
        """`(members, batch, time, 30)` through the strategies; groups of goals are shared among the processes."""

        def improve(member: int, groups: Tensor) -> Tensor:
            memory, results = self.memory[member % len(self.memory)].to(goals), []
            for start in groups.tolist():
                attempts = imitations[member, start : start + _GROUP]
                generator = generator_for(self.seed, occasion, start)
                percept = Percept(goals[start : start + _GROUP], channel=self.channel)
                rehearsal = Rehearsal(percept, self.tube, learner.prior, generator, memory, **self.prices)
                for strategy in self.strategies:
                    attempts = strategy(attempts, rehearsal)
                results.append(attempts)
            return torch.cat(results)

        starts = torch.arange(0, len(goals), _GROUP, device=goals.device)
        return torch.stack([shared_out(partial(improve, member), starts) for member in range(len(imitations))])

    def get_extra_state(self) -> Any:
        return self.memory

    def set_extra_state(self, state: Any) -> None:
        self.memory = state
