"""Muon (Jordan et al. 2024), in a precision of the caller's choice."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ, _STEPS = (3.4445, -4.775, 2.0315), 5
_RMS = 0.2  # of an update, as AdamW's usually is


class Muon(torch.optim.Optimizer):
    """Nesterov momentum for matrices, with each update orthogonalised.

    `torch.optim.Muon` does that in bfloat16, which takes seconds a step on a processor that has to emulate it.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, momentum: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay, "momentum": momentum})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (each for each in group["params"] if each.grad is not None):
                mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                update = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - group["momentum"]), group["momentum"])
                rate = group["lr"] * _RMS * max(matrix.shape) ** 0.5
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(_orthogonalised(update.to(self.dtype)), alpha=rate)


def _orthogonalised(x: Tensor) -> Tensor:
    """About U V^T of x = U S V^T, by x <- a x + (b G + c G^2) x with G = x x^T."""
    if len(x) > x.shape[1]:
        return _orthogonalised(x.T).T
    (a, b, c), x = _NEWTON_SCHULZ, x / x.norm().clamp_min(1e-7)
    for _ in range(_STEPS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
