"""Analysis by synthesis: ways to improve an imitation by trying things on a `TubeTract`.

A strategy is any callable from `(batch, time, 30)` attempts and a `Rehearsal` to better attempts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import torch
from torch import Tensor

from vocallearn.errors import unchecked_values
from vocallearn.padding import smoothed
from vocallearn.simulators import TubeTract
from vocallearn.tasks.losses import SpectralLoss
from vocallearn.tasks.prior import MovementPrior

_PASSES = 3  # of smoothing at the start of polishing
_BINOMIAL = (1, 6, 15, 20, 15, 6, 1)  # the same filter, for its steps
_AKIN = 0.11  # of the memory counts as the same movement as a chosen one
_SPLICED_AT, _SPLICE_FRAMES = (0.52, 0.72), 1.5  # shares of the utterance, and the width of the cross-fade
_ENDING_FROM = 0.76  # before this share, an ending adds only a constant offset, and so no consonant of its own
_ATTENTION = (9, 0.3)  # at the end of the first half, and in the second


class Regularisation(TypedDict, total=False):
    posture_weight: float
    smoothness_weight: float


@dataclass
class Rehearsal:
    """What a strategy may use."""

    goals: SpectralLoss
    tube: TubeTract
    prior: MovementPrior
    generator: torch.Generator
    memory: Tensor | None = None  # (movements, time, 30) that the learner has made before
    posture_weight: float = 0.1  # the price of an unusual posture
    smoothness_weight: float = 3.0  # and of a jerky path
    freedom: Tensor | float = 1.0  # (batch, time, 1): how far polishing may change each frame, from 0 to 1
    places: tuple[Tensor, int] | None = None  # of these goals among how many, so that batching changes no draw

    def cost(self, attempts: Tensor, attention: Tensor | float = 1) -> Tensor:
        """`(batch,)`: the perceived distance from the goals, weighted over time, plus the prior's prices."""
        odd, rough = self.prior.costs(attempts, self.goals.lengths)
        distances = self.goals.mismatch(self.tube, self.tube.clip(attempts))
        return (distances * attention).sum(-1) + self.posture_weight * odd + self.smoothness_weight * rough

    def best(self, candidates: Sequence[Tensor], attention: Tensor | float = 1) -> Tensor:
        """For each goal, the cheapest of its candidates."""
        cheapest = torch.stack([self.cost(each, attention) for each in candidates]).argmin(0)
        return self.tube.clip(
            torch.stack(list(candidates))[cheapest, torch.arange(len(cheapest), device=cheapest.device)]
        )

    def uniform(self, attempts: Tensor, low: float, high: float) -> Tensor:
        """One number for each attempt, as `(batch, 1, 1)`."""
        own, count = self.places or (slice(None), len(attempts))
        return low + (high - low) * torch.rand(count, 1, 1, generator=self.generator)[own].to(attempts)


Strategy = Callable[[Tensor, Rehearsal], Tensor]


@dataclass
class Recall:
    """Try remembered movements whose first half sounds like the goal's, each spliced to a fitting ending.

    The ending is the imitation's, or that of the movement whose last third sounds most like the goal's. A frame of
    the first half counts more the later it is, since the onset of the voice varies much and says nothing of the
    consonant. No gradient leads from one place of closure to another, so several unlike `hypotheses` can get a
    `trial` each. That suits a memory without the right movement; otherwise a well-polished wrong one may win.
    """

    hypotheses: int = 1
    trial: Strategy | None = None
    splices: int = 4
    shift: int = 2  # frames by which a movement may come early or late

    def __call__(self, attempts: Tensor, rehearsal: Rehearsal) -> Tensor:
        if (memory := rehearsal.memory) is None or len(memory) == 0:
            return attempts
        frames = attempts.shape[1]
        time = torch.arange(frames, device=attempts.device)
        shifted = [(time + shift).clamp(0, memory.shape[1] - 1) for shift in range(-self.shift, self.shift + 1)]
        power = rehearsal.tube.mel_power(memory)
        distances = torch.cat([rehearsal.goals.distances(power[:, None, index]) for index in shifted])
        movements = torch.cat([memory[:, index] for index in shifted])
        ending = movements[distances[..., -frames // 3 :].sum(-1).argmin(0)]
        approach = (time / max(1, frames // 2)).pow(3) * (time < frames // 2)
        unlikeness = distances @ approach.to(distances)
        halves = rehearsal.prior.coordinates(memory[:, : memory.shape[1] // 2]).flatten(1)
        apart = torch.cdist(halves, halves)
        akin = (apart <= apart.quantile(_AKIN, 0)).repeat(len(shifted), len(shifted))

        def splice(beginning: Tensor) -> Tensor:
            share = torch.sigmoid((time[:, None] - frames * rehearsal.uniform(attempts, *_SPLICED_AT)) / _SPLICE_FRAMES)
            change = ending.where(rehearsal.uniform(attempts, 0, 1) < 0.5, attempts) - beginning
            return beginning + share * change[:, time.clamp_min(int(_ENDING_FROM * frames))]

        candidates = []
        for _ in range(self.hypotheses):
            chosen = unlikeness.argmin(0)
            unlikeness = unlikeness.masked_fill(akin[:, chosen], torch.inf)
            spliced = rehearsal.best([splice(movements[chosen]) for _ in range(self.splices)])
            candidates.append(spliced if self.trial is None else self.trial(spliced, rehearsal))
        candidates.append(attempts if self.trial is None else self.trial(attempts, rehearsal))
        return rehearsal.best(candidates, attention=_ATTENTION[0] * approach + _ATTENTION[1] * (time >= frames // 2))


@dataclass
class Polish:
    """Gradient descent through the tube, in the prior's coordinates and with steps that are smooth in time."""

    steps: int = 30
    rate: float = 0.035
    smooth_start: bool = True  # a reservoir's first pass is jittery

    @torch.enable_grad()
    def __call__(self, attempts: Tensor, rehearsal: Rehearsal) -> Tensor:
        lengths, freedom = rehearsal.goals.lengths, rehearsal.freedom
        start = attempts.lerp(smoothed(attempts, lengths, _PASSES), freedom) if self.smooth_start else attempts
        rehearsal.tube.checked(rehearsal.tube.clip(start), lengths)
        kernel = start.new_tensor(_BINOMIAL) / sum(_BINOMIAL)
        change = start.new_zeros(len(start), start.shape[1] + len(kernel) - 1, start.shape[2], requires_grad=True)

        def candidate() -> Tensor:
            return start + freedom * (change.unfold(1, len(kernel), 1) @ kernel) @ rehearsal.prior.basis

        optimizer = torch.optim.Adam([change], self.rate, betas=(0.8, 0.95), fused=True)
        with unchecked_values():
            for step in range(self.steps):
                optimizer.param_groups[0]["lr"] = self.rate * min(1, 2 * (1 - step / self.steps))
                (change.grad,) = torch.autograd.grad(rehearsal.cost(candidate()).sum(), change)
                optimizer.step()
        return rehearsal.tube.clip(candidate().detach())
