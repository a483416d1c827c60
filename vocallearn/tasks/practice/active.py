"""Active refinement: search in the head, confirm aloud, and learn from what matched."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from vocallearn.data.syllables import Examples
from vocallearn.distributed import shared_out
from vocallearn.errors import InputError
from vocallearn.seeding import generator_for, smooth_noise
from vocallearn.simulators import Synthesizer, TubeTract
from vocallearn.tasks.imitation import update
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.babbling import Babbling
from vocallearn.tasks.practice.base import Practice
from vocallearn.tasks.practice.perception import Percept
from vocallearn.tasks.practice.strategies import Rehearsal, Strategy

_GROUP = 16  # goals that are rehearsed together, with one random stream


class ActivePractice(Practice):
    """Each imitation is improved by the `strategies`, in order, on `tube`. Then both models learn from it.

    The inverse model learns the best attempt as the answer to the goal, to the attempt's own sound and to the
    sounds of its neighbours. An attempt weighs less the worse it matched. Where `body` has spoken it, that
    real sound decides, so an attempt that only works on the tube teaches little.

    Args:
        budget: attempts in each iteration that `body` speaks; the others are only imagined.
        neighbours: variations of each best attempt that are imagined and learnt.
        selectivity: an attempt's weight is (median distance / its distance) to this power, and at most 1.
        babbling: how to start if there are no examples.
        rehearsal: keywords of `Rehearsal`: the prior's prices.
        channel: see `Percept`.
    """

    def __init__(
        self,
        body: Synthesizer,
        tube: TubeTract,
        strategies: Mapping[str, Strategy | None],
        budget: int = 64,
        neighbours: int = 4,
        spread: float = 0.2,
        selectivity: float = 3.0,
        babbling: Babbling | None = None,
        rehearsal: Mapping[str, float] | None = None,
        channel: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(body)
        if budget < 0 or neighbours < 0:
            raise InputError(f"budget and neighbours must be 0 or more, got {budget} and {neighbours}")
        self.tube, self.strategies = tube, [each for each in strategies.values() if each is not None]
        self.budget, self.neighbours, self.spread, self.selectivity = budget, neighbours, spread, selectivity
        self.babbling, self.prices, self.channel, self.seed = babbling, dict(rehearsal or {}), channel, seed
        self.examples = torch.empty(0)  # (movements, time, 30)
        self.latest = torch.empty(0)  # (members, goals, time, 30): the best attempts of the last iteration

    def start(self, learner: Learner, examples: Examples | None) -> None:
        if examples is not None:
            self.examples = examples.articulation
        elif self.babbling is not None:
            examples = self.babbling(self.tube, generator_for(self.seed, "babbling"))
        super().start(learner, examples)

    def perform(self, learner: Learner, goals: Tensor) -> Tensor:
        return self._improve(learner, self.tube.clip(learner.imitate(self.tube.mfcc.from_mel(goals))), goals, "perform")

    def forward(self, learner: Learner, goals: Tensor, spoken: Examples, iteration: int) -> None:
        self.latest = best = self._improve(learner, spoken.articulation, goals, iteration)
        generator, percept = generator_for(self.seed, "practice", iteration), Percept(goals, channel=self.channel)
        aloud = torch.randperm(len(goals), generator=generator)[: self.budget]
        power = self._imagine(best)
        if len(aloud):
            power[:, aloud] = torch.stack([shared_out(self.body.mel_power, member[aloud]) for member in best])
        distance = percept.distance(power)
        weights = (distance.median(-1, keepdim=True).values / distance).pow(self.selectivity).clamp_max(1)[..., None]

        wobble = smooth_noise((self.neighbours, *best.shape[1:]), 5, generator).to(best) @ learner.prior.basis
        near = self.tube.clip(best[:, None] + self.spread * wobble).flatten(1, 2)
        x = learner.articulation_scaler(torch.cat([best, near], 1))
        y = learner.sound_scaler(self.tube.mfcc.from_mel(torch.cat([power, self._imagine(near)], 1)))
        heard = learner.sound_scaler(self.tube.mfcc.from_mel(goals)).expand(len(best), -1, -1, -1)
        answers = learner.articulation_scaler(best).repeat(1, self.neighbours + 2, 1, 1)
        update(learner.inverse_model, torch.cat([heard, y], 1), answers, weights.repeat(1, self.neighbours + 2, 1))
        x = torch.cat([x, learner.articulation_scaler(spoken.articulation)], 1)
        update(learner.forward_model, x, torch.cat([y, learner.sound_scaler(spoken.features)], 1))

    def _imagine(self, attempts: Tensor) -> Tensor:
        if attempts.shape[1] == 0:
            return attempts.new_empty(*attempts.shape[:3], 40)
        return torch.stack([shared_out(self.tube.mel_power, member) for member in attempts])

    @torch.no_grad()
    def _improve(self, learner: Learner, imitations: Tensor, goals: Tensor, occasion: int | str) -> Tensor:
        """`(members, batch, time, 30)` through the strategies; groups of goals are shared among the processes."""

        def improve(member: int, groups: Tensor) -> Tensor:
            memory, results = torch.cat([self.examples.to(goals), self.latest[member : member + 1].to(goals).squeeze(0)]), []
            for start in groups.tolist():
                attempts, generator = imitations[member, start : start + _GROUP], generator_for(self.seed, occasion, start)
                percept = Percept(goals[start : start + _GROUP], channel=self.channel)
                rehearsal = Rehearsal(percept, self.tube, learner.prior, generator, memory, **self.prices)
                for strategy in self.strategies:
                    attempts = strategy(attempts, rehearsal)
                results.append(attempts)
            return torch.cat(results)

        starts = torch.arange(0, len(goals), _GROUP, device=goals.device)
        return torch.stack([shared_out(partial(improve, member), starts) for member in range(len(imitations))])

    def get_extra_state(self) -> Any:
        return {"examples": self.examples, "latest": self.latest}

    def set_extra_state(self, state: Any) -> None:
        self.examples, self.latest = state["examples"], state["latest"]
