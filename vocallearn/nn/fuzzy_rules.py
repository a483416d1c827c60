"""The layers of the fuzzy network as pure functions (Huang and Er 2013, eqs. 8 to 11)."""

import torch
from torch import Tensor

SHARPNESS = 6  # a rule fires as exp(-6 d^2) before normalisation


def distances(x: Tensor, centres: Tensor, widths: Tensor) -> Tensor:
    """d^2 from `(..., inputs)` to each of `(rules, inputs)`: minus the mean log of the memberships, eq. 8."""
    precision = widths.pow(-2) / x.shape[-1]
    return x.square() @ precision.T - 2 * x @ (centres * precision).T + (centres.square() * precision).sum(-1)


def regressors(firing: Tensor, x: Tensor) -> Tensor:
    """phi = psi (x) [1, x], `(..., rules * (1 + inputs))`, on which the consequents of eq. 11 are linear."""
    with_constant = torch.nn.functional.pad(x, (1, 0), value=1)
    return (firing.masked_fill(firing < 1e-12, 0)[..., None] * with_constant[..., None, :]).flatten(-2)
