"""The reservoir's loop over time, in place, with its gradient written out."""

from typing import Any

import torch
from torch import Tensor


def recur(drive: Tensor, weight: Tensor, leak: Tensor | None, state: Tensor) -> Tensor:
    """h(k) = (1 - a) h(k-1) + a tanh(d(k) + h(k-1) W), for several reservoirs at once.

    Args:
        drive: d, `(time, reservoirs, batch, hidden)`, contiguous. It is overwritten with the states.
        weight: W, `(reservoirs, hidden, hidden)`.
        leak: a, `(reservoirs, 1, 1)`, or None for 1.
        state: h(-1), `(reservoirs, batch, hidden)`.
    """
    return _Recurrence.apply(drive, weight, leak, state)


def _step_through(drive: Tensor, weight: Tensor, leak: Tensor | None, state: Tensor) -> None:
    for frame in drive:
        frame.baddbmm_(state, weight).tanh_()
        state = frame if leak is None else torch.lerp(state, frame, leak, out=frame)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, drive: Tensor, weight: Tensor, leak: Tensor | None, state: Tensor) -> Tensor:
        _step_through(drive, weight, leak, state)
        ctx.mark_dirty(drive)
        ctx.save_for_backward(drive, weight, leak, state)
        return drive

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad_states: Tensor) -> tuple[Tensor, None, None, Tensor]:
        states, weight, leak, initial = ctx.saved_tensors
        leak = 1.0 if leak is None else leak
        previous = torch.cat([initial[None], states[:-1]])
        activation = previous + (states - previous) / leak
        grad_drive = leak * (1 - activation.square())
        carried = torch.zeros_like(initial)
        for k in reversed(range(len(states))):
            carried = carried + grad_states[k]
            carried = torch.baddbmm((1 - leak) * carried, grad_drive[k].mul_(carried), weight.mT)
        return grad_drive, None, None, carried
