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
    error_max: float = 2.0  # a frame with more error changes the rules; in units of the linear fit's RMS error
    error_min: float = 1.0
    overlap: float = 4.0  # a new set's width, in distances to its nearest neighbour
    merge: float = 0.5  # an existing set this near is used instead of a new one
    significance: float = 0.002  # a rule with a smaller error reduction ratio is pruned
    least_width: float = 0.5
    max_rules: int | None = None


def grow_rules(
    x: Tensor, y: Tensor, growth: Growth, ridge: float
) -> tuple[Tensor, Tensor, list[tuple[int, int, float]]]:
    """Centres and widths from `(frames, inputs)` and `(frames, outputs)`, presented one at a time.

    `y` is what a global linear fit leaves over, so a rule is judged by what it adds to that fit.
    A frame with a large error founds a rule if it is far from all rules, and narrows the nearest one if not.
    Also returns the history: at intervals, the frames seen, the rules, and the RMSE on all frames.
    """
    base = _RuleBase(x.double(), y.double(), growth, ridge)
    base.refit(1)
    history, unit = [], y.square().mean().sqrt().clamp_min(1e-6).item()
    for seen in range(2, len(x) + 1):
        progress = min(max(3 * seen / len(x) - 1, 0), 1)
        error, distance, nearest = base.judge(seen - 1)
        changed = False
        if error / unit > growth.error_max * (growth.error_min / growth.error_max) ** progress:
            if distance <= _FAR * (_NEAR / _FAR) ** progress:
                base.narrow(nearest, (0.8, 0.9, 0.95)[min(2, 3 * seen // len(x))], seen)
            elif growth.max_rules is None or len(base.centres) < growth.max_rules:
                changed = base.add(base.x[seen - 1])
        due = seen % (10 if seen < 100 else 100) == 0 or seen == len(x)
        if changed or due:
            base.refit(seen)
        if changed and base.prune():
            base.refit(seen)
        if due:
            history.append((seen, len(base.centres), base.overall_error()))
    return base.centres, base.widths, history


class _RuleBase:
    def __init__(self, x: Tensor, y: Tensor, growth: Growth, ridge: float) -> None:
        self.x, self.y, self.growth, self.ridge = x, y, growth, ridge
        self.ends = torch.stack(x.aminmax(dim=0))
        self.centres = x[:1].clone()
        self.widths = ((self.ends - x[0]).abs().amax(0, keepdim=True) / 0.8).clamp_min(growth.least_width)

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
        x, y, rules = self.x[:seen], self.y[:seen], len(self.centres)
        phi = self.regressors(x).unflatten(1, (rules, -1)).mT.flatten(1)
        moments, size = least_squares.moments(phi, y), phi.shape[1]
        gram, cross = moments[:size, :size], moments[:size, size + 1 :]
        gram.diagonal().add_(self.ridge * seen)
        factor = torch.linalg.cholesky(gram)
        self.consequents = torch.cholesky_solve(cross, factor).unflatten(0, (-1, rules)).transpose(0, 1).flatten(0, 1)
        explained = torch.linalg.solve_triangular(factor, cross, upper=False).square()
        self.ratios = (explained / y.square().sum(0).clamp_min(1e-12)).view(-1, rules, y.shape[1])

    def overall_error(self) -> float:
        return (self.regressors(self.x) @ self.consequents - self.y).square().mean().sqrt().item()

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

    def prune(self) -> bool:
        """Delete the rules whose RMS ratio is too small. The ridge keeps the ratios defined on few frames."""
        importance = self.ratios.square().mean((0, 2)).sqrt()
        keep = (importance >= self.growth.significance) | (importance == importance.max())
        if keep.all():
            return False
        self.centres, self.widths = self.centres[keep], self.widths[keep]
        return True

    def narrow(self, rule: int, factor: float, seen: int) -> None:
        """Narrow the rule on the inputs that hold no more than their even share of its ratio."""
        ratio = self.ratios[1:, rule].sum(-1)
        chosen = (ratio <= ratio.mean()) | (len(self.consequents) > seen)
        self.widths[rule, chosen] = (factor * self.widths[rule, chosen]).clamp_min(self.growth.least_width)
