"""Structure learning for the fuzzy network: the GD-FNN algorithm that Huang and Er 2013 cite in section 4.2."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.nn import least_squares
from vocallearn.nn.fuzzy_rules import SHARPNESS, distances, regressors

# The distances at which a membership falls to 0.5 and to 0.8: the bounds of epsilon-completeness.
_FAR, _NEAR = math.sqrt(math.log(1 / 0.5)), math.sqrt(math.log(1 / 0.8))


@dataclass(frozen=True)
class Growth:
    """Thresholds on z-scored inputs. Those on error and distance tighten over the middle third of the samples."""

    samples: int = 2000  # frames presented
    error_max: float = 0.1  # RMS output error above which a frame changes the rules, at first
    error_min: float = 0.02  # and at last
    overlap: float = 4.0  # a new set's width, in distances to its nearest neighbour
    merge: float = 0.5  # an existing set this near is used instead of a new one
    significance: float = 0.002  # a rule with a smaller error reduction ratio is pruned
    least_width: float = 0.5
    max_rules: int | None = None


def grow_rules(x: Tensor, y: Tensor, growth: Growth, ridge: float) -> tuple[Tensor, Tensor, list[tuple[int, int, float]]]:
    """Centres and widths from `(frames, inputs)` and `(frames, outputs)`, presented one at a time.

    A frame with a large error founds a rule if it is far from all rules, and narrows the nearest one if not.
    Also returns the history: at each refit, the frames seen, the rules, and the RMSE on all frames.
    """
    base = _RuleBase(x.double(), y.double(), growth, ridge)
    base.refit(1)
    for seen in range(2, len(x) + 1):
        progress = min(max(3 * seen / len(x) - 1, 0), 1)
        error, distance, nearest = base.judge(seen - 1)
        changed = False
        if error > growth.error_max * (growth.error_min / growth.error_max) ** progress:
            if distance <= _FAR * (_NEAR / _FAR) ** progress:
                base.narrow(nearest, (0.8, 0.9, 0.95)[min(2, 3 * seen // len(x))], seen)
            elif growth.max_rules is None or len(base.centres) < growth.max_rules:
                changed = base.add(base.x[seen - 1])
        if changed or seen % (10 if seen < 100 else 100) == 0:
            base.refit(seen)
        if changed and base.prune(seen):
            base.refit(seen)
    return base.centres, base.widths, base.history


class _RuleBase:
    def __init__(self, x: Tensor, y: Tensor, growth: Growth, ridge: float) -> None:
        self.x, self.y, self.growth, self.ridge = x, y, growth, ridge
        self.ends = torch.stack(x.aminmax(dim=0))
        self.centres = x[:1].clone()
        self.widths = ((self.ends - x[0]).abs().amax(0, keepdim=True) / 0.8).clamp_min(growth.least_width)
        self.history: list[tuple[int, int, float]] = []

    def regressors(self, x: Tensor) -> Tensor:
        return regressors((-SHARPNESS * distances(x, self.centres, self.widths)).softmax(-1), x)

    def judge(self, index: int) -> tuple[float, float, int]:
        """A frame's RMS error, its distance to the nearest rule, and that rule."""
        frame = self.x[index]
        squared, nearest = distances(frame, self.centres, self.widths).min(0)
        error = (self.regressors(frame) @ self.consequents - self.y[index]).square().mean().sqrt()
        return error.item(), squared.clamp_min(0).sqrt().item(), int(nearest)

    def refit(self, seen: int) -> None:
        """Fit the consequents to the frames seen, and find each regressor's error reduction ratio (ERR).

        Orthogonalising the regressors is the Cholesky factorisation L L^T of their Gram matrix, and the share
        of a target t that column i explains is then (L^-1 Phi^T t)_i^2 / t^T t. Constants come first.
        """
        x, y, ridge = self.x[:seen], self.y[:seen], self.ridge * seen
        rules, size = len(self.centres), len(self.centres) * (1 + x.shape[1])
        linear = least_squares.solve(least_squares.moments(x, y), x.shape[1], torch.tensor(ridge), True)
        prior = linear.roll(1, 0).repeat(rules, 1)
        moments = least_squares.moments(self.regressors(x), y)
        order = torch.arange(size).view(rules, -1).T.flatten()
        gram, cross = moments[order][:, order], moments[order, size + 1 :]
        gram.diagonal().add_(ridge)
        factor = torch.linalg.cholesky(gram)
        self.consequents = torch.cholesky_solve(cross + ridge * prior[order], factor)[order.argsort()]
        explained = torch.linalg.solve_triangular(factor, cross, upper=False).square()
        self.ratios = (explained / y.square().sum(0).clamp_min(1e-12)).view(-1, rules, y.shape[1])
        error = (self.regressors(self.x) @ self.consequents - self.y).square().mean().sqrt()
        self.history.append((seen, rules, error.item()))

    def add(self, frame: Tensor) -> bool:
        """A rule at `frame`, reusing on each input a set that is near; the ends of the range count as sets."""
        centres = torch.cat([self.centres, self.ends])
        widths = torch.cat([self.widths, (self.ends.diff(dim=0) / 2).expand(2, -1)])
        gap, nearest = (centres - frame).abs().min(0, keepdim=True)
        reuse = gap <= self.growth.merge
        centre = centres.gather(0, nearest).where(reuse, frame)
        if (self.centres == centre).all(1).any():
            return False
        width = widths.gather(0, nearest).where(reuse, self.growth.overlap * gap).clamp_min(self.growth.least_width)
        self.centres, self.widths = torch.cat([self.centres, centre]), torch.cat([self.widths, width])
        return True

    def prune(self, seen: int) -> bool:
        """Delete the rules whose RMS ratio is too small, once there are enough frames to tell."""
        importance = self.ratios.square().mean((0, 2)).sqrt()
        keep = (importance >= self.growth.significance) | (importance == importance.max())
        if len(self.consequents) > seen or keep.all():
            return False
        self.centres, self.widths = self.centres[keep], self.widths[keep]
        return True

    def narrow(self, rule: int, factor: float, seen: int) -> None:
        """Narrow the rule on the inputs that hold no more than their even share of its ratio."""
        ratio = self.ratios[1:, rule].sum(-1)
        chosen = (ratio <= ratio.mean()) | (len(self.consequents) > seen)
        self.widths[rule, chosen] = (factor * self.widths[rule, chosen]).clamp_min(self.growth.least_width)
