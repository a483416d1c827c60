"""Leave-one-syllable-out cross-validation (Philippsen et al. 2014, section II-C) without refitting.

The moments of all frames, less those of one syllable, are the moments of that syllable's fold. So the
reservoir runs over the corpus once, and each fold costs one small solve.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.distributed import own_share, summed
from vocallearn.nn import EchoStateNetwork, least_squares


@dataclass
class Folds:
    """Each fold's readout and its mean squared errors by output. Shapes are `(ridges, folds, members, ...)`."""

    weights: Tensor  # (..., states + 1, outputs)
    training_errors: Tensor  # (..., outputs)
    held_out_errors: Tensor


def leave_one_out(
    network: EchoStateNetwork, x: Tensor, y: Tensor, groups: Tensor, ridges: Tensor | None = None
) -> Folds:
    """One fold for each number in `groups`, `(batch,)`, from 0 on. A plain network has no members' dimension.

    Several `ridges` share one factorisation in each fold; by default the network's own is used.
    """
    readout, count = network.readout, int(groups.max()) + 1
    moments = readout.moments.new_zeros(count, *readout.moments.shape)
    for group in range(count)[own_share(count)]:
        moments[group] = network.moments_of(x[groups == group], y[groups == group])
    total = summed(moments).sum(0)

    def fold(held_out: Tensor) -> tuple[Tensor, ...]:
        training = total - held_out
        if ridges is None:
            weights = least_squares.solve(
                training, readout.in_features, readout.ridge_for(training), readout.intercept
            )[None]
        else:
            weights = least_squares.ridge_path(training, readout.in_features, ridges, readout.intercept)
        return weights, *(least_squares.mean_squared_error(each, weights) for each in (training, held_out))

    return Folds(*(torch.stack(each, 1) for each in zip(*map(fold, moments), strict=True)))


def predict_by_fold(network: EchoStateNetwork, weights: Tensor, x: Tensor, folds: Tensor) -> Tensor:
    """Sequence i of `x` through the readout of fold `folds[i]`, given an ensemble's `(folds, members, ...)` weights."""
    chosen = weights[folds].transpose(0, 1)
    return (network.reservoir(x).double() @ chosen[..., :-1, :] + chosen[..., -1:, :]).to(x.dtype)
