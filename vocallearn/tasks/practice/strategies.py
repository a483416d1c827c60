"""Ways to improve an imitation in the head, by trying things on a `TubeTract`.

A strategy is any callable from `(batch, time, 30)` attempts and a `Rehearsal` to better attempts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.padding import hold_last
from vocallearn.seeding import smooth_noise
from vocallearn.simulators import TubeTract
from vocallearn.tasks.practice.perception import Percept
from vocallearn.tasks.prior import MovementPrior


@dataclass
class Rehearsal:
    """What a strategy may use."""

    goals: Percept
    tube: TubeTract
    prior: MovementPrior
    generator: torch.Generator
    memory: Tensor | None = None  # (movements, time, 30) that the learner has made before
    oddness: float = 0.1  # the price of an unusual posture
    roughness: float = 3.0  # and of a jerky path

    def cost(self, attempts: Tensor) -> Tensor:
        """`(batch,)`: the perceived distance from the goals, plus the prior's prices."""
        odd, rough = self.prior.costs(attempts, self.goals.lengths)
        power = self.tube.mel_power(self.tube.clip(attempts), self.goals.lengths)
        return self.goals.distance(power) + self.oddness * odd + self.roughness * rough

    def best(self, attempts: Tensor, proposal: Callable[[Tensor], Tensor], tries: int) -> Tensor:
        """For each goal the cheapest of its attempt and `tries` proposals, each made from the best so far."""
        cost = self.cost(attempts)
        for _ in range(tries):
            candidate = self.tube.clip(proposal(attempts))
            new_cost = self.cost(candidate)
            attempts, cost = candidate.where((new_cost < cost)[:, None, None], attempts), new_cost.minimum(cost)
        return attempts

    def wobble(self, attempts: Tensor, width: float) -> Tensor:
        """A smooth random movement, as large as the prior's own spread and `width` frames slow."""
        return smooth_noise(attempts.shape, width, self.generator).to(attempts) @ self.prior.basis

    def uniform(self, attempts: Tensor, low: float, high: float) -> Tensor:
        """One number for each attempt, as `(batch, 1, 1)`."""
        return low + (high - low) * torch.rand(len(attempts), 1, 1, generator=self.generator).to(attempts)


Strategy = Callable[[Tensor, Rehearsal], Tensor]


@dataclass
class Recall:
    """Begin with a remembered movement, shifted a little in time, and glide from it into the imitation."""

    tries: int = 48

    def __call__(self, attempts: Tensor, rehearsal: Rehearsal) -> Tensor:
        if (memory := rehearsal.memory) is None or len(memory) == 0:
            return attempts
        time = torch.arange(attempts.shape[1], device=attempts.device)[:, None]

        def proposal(_: Tensor) -> Tensor:
            known = memory[torch.randint(len(memory), (len(attempts),), generator=rehearsal.generator)]
            frames = (time + rehearsal.uniform(attempts, -2, 2)).round().clamp(0, memory.shape[1] - 1).long()
            share = torch.sigmoid((time - len(time) * rehearsal.uniform(attempts, 0.5, 0.7)) / 2)
            return torch.lerp(known.gather(1, frames.expand_as(attempts)), attempts, share)

        return rehearsal.best(attempts, proposal, self.tries)


@dataclass
class Explore:
    """Add a smooth random gesture at a random moment, and keep it if it helps. This can jump to a closure."""

    tries: int = 48
    size: float = 1.0

    def __call__(self, attempts: Tensor, rehearsal: Rehearsal) -> Tensor:
        time = torch.arange(attempts.shape[1], device=attempts.device)[:, None]

        def proposal(best: Tensor) -> Tensor:
            moment = torch.multinomial(rehearsal.goals.weights.cpu().square(), 1, generator=rehearsal.generator)
            bump = torch.exp(-0.5 * ((time - moment.to(best)[..., None]) / rehearsal.uniform(best, 3, 8)).square())
            return best + self.size * rehearsal.uniform(best, 0.2, 1) * bump * rehearsal.wobble(best, 12)

        return rehearsal.best(attempts, proposal, self.tries)


@dataclass
class Polish:
    """Gradient descent through the tube, in the prior's coordinates and with steps that are smooth in time.

    `tremor` shakes each step, so that the result has a margin: a closure that barely holds would not survive
    VocalTractLab, or the learner's own imprecision.
    """

    steps: int = 40
    rate: float = 0.15
    tremor: float = 0.1

    @torch.enable_grad()
    def __call__(self, attempts: Tensor, rehearsal: Rehearsal) -> Tensor:
        lengths, basis = rehearsal.goals.lengths, rehearsal.prior.basis
        start = _smoothed(attempts, lengths)
        change = torch.zeros_like(attempts, requires_grad=True)
        optimizer = torch.optim.Adam([change], self.rate, betas=(0.8, 0.95))
        for step in range(self.steps):
            optimizer.param_groups[0]["lr"] = self.rate * min(1, 2 * (1 - step / self.steps))
            shaken = start + _smoothed(change, lengths) @ basis + self.tremor * rehearsal.wobble(attempts, 8)
            optimizer.zero_grad()
            rehearsal.cost(shaken).sum().backward(inputs=[change])
            optimizer.step()
        return rehearsal.tube.clip(start + _smoothed(change.detach(), lengths) @ basis)


def _smoothed(x: Tensor, lengths: Tensor | None, passes: int = 3) -> Tensor:
    """A binomial filter over time."""
    for _ in range(passes):
        x = hold_last(x, lengths)
        x = (2 * x + torch.cat([x[:, :1], x[:, :-1]], 1) + torch.cat([x[:, 1:], x[:, -1:]], 1)) / 4
    return x
