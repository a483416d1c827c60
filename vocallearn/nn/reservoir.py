"""A fixed random recurrent layer (Philippsen et al. 2014, section II-B)."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.nn.arrays import takes_arrays
from vocallearn.nn.recurrence import Weights, recur
from vocallearn.padding import check_lengths, reverse, zero_padding

_MOST_UNITS = 20_000
_DRIVEN_EVERY, _HARD, _GENTLE = 20, 3.5, 0.1


class Reservoir(nn.Module):
    """h(k) = (1 - a) h(k-1) + a tanh(W_in u(k) + W_res h(k-1) + b), with weights uniform in [-1, 1].

    Args:
        hidden_size: units in each direction.
        spectral_radius: W_res is scaled to this. With 0 the layer has no recurrent weights.
        input_scale: scales W_in; None is the paper's 1 / in_features. "auto" suits inputs of about unit size: one unit
            in 20 is driven hard, for non-linearity, and the others gently, for memory.
        leak: a, in (0, 1]. The paper has no leak: a = 1.
        bias_scale: scales b. The paper has no bias.
        washout: steps for which a sequence's first frame is fed before the sequence starts.
        bidirectional: add a second reservoir that reads each sequence backwards.
        generator: a CPU generator for the weights; by default torch's global one.
    """

    input_weight: Tensor  # (directions, in_features, hidden); an ensemble puts its members in front
    recurrent_weight: Tensor  # (directions, hidden, hidden), applied as h @ W
    bias: Tensor  # (directions, 1, hidden)
    leak: Tensor  # (directions, 1, 1)

    def __init__(
        self,
        in_features: int,
        hidden_size: int = 300,
        *,
        spectral_radius: float = 0.9,
        input_scale: float | Literal["auto"] | None = "auto",
        leak: float = 1.0,
        bias_scale: float = 0.05,
        washout: int = 0,
        bidirectional: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if min(in_features, hidden_size) < 1 or not (spectral_radius >= 0 and washout >= 0 and 0 < leak <= 1):
            raise InputError(
                "a reservoir needs sizes >= 1, spectral_radius >= 0, washout >= 0 and leak in (0, 1]; got "
                f"{in_features=}, {hidden_size=}, {spectral_radius=}, {washout=}, {leak=}"
            )
        if hidden_size > _MOST_UNITS:
            raise InputError(f"hidden_size={hidden_size}: the weights are dense, so the limit is {_MOST_UNITS:,} units")
        self.in_features, self.hidden_size, self.washout = in_features, hidden_size, washout
        self.directions = 2 if bidirectional else 1
        self.out_features = self.directions * hidden_size

        def uniform(rows: int) -> Tensor:
            return torch.rand(self.directions, rows, hidden_size, generator=generator) * 2 - 1

        scale: Any = 1 / in_features if input_scale is None else input_scale
        if input_scale == "auto":
            scale = torch.where(torch.arange(hidden_size) % _DRIVEN_EVERY == 0, _HARD, _GENTLE) / in_features**0.5
        self.register_buffer("input_weight", uniform(in_features) * scale)
        self.register_buffer("recurrent_weight", _with_radius(uniform(hidden_size), spectral_radius))
        self.register_buffer("bias", uniform(1) * bias_scale)
        self.register_buffer("leak", torch.full((self.directions, 1, 1), float(leak)))

    @property
    def members(self) -> torch.Size:
        """`(members,)` in an ensemble, otherwise `()`."""
        return self.leak.shape[:-3]

    @takes_arrays
    def forward(self, x: Tensor, lengths: Tensor | None = None, state: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)` states, zero on padding.

        To continue a sequence, pass the last frame of its states as `state`; there is no washout then.
        """
        self.check_input(x)
        if state is not None and self.directions == 2:
            raise InputError("a bidirectional reservoir reads whole sequences; it cannot go on from a state")
        lengths = check_lengths(x, lengths)
        x = zero_padding(x.to(self.leak.dtype), lengths)
        x = torch.stack([x, reverse(x, lengths)], -4) if self.directions == 2 else x.unsqueeze(-4)
        washout = self.washout if state is None else 0
        if washout:
            x = torch.cat([x[..., :1, :].repeat_interleave(washout, -2), x], -2)
        ahead, *back = self._run(x, state)[..., washout:, :].unbind(-4)
        return zero_padding(torch.cat([ahead, reverse(back[0], lengths)], -1) if back else ahead, lengths)

    def check_input(self, x: Tensor) -> None:
        if x.ndim < 3 or x.shape[:-3] not in ((), self.members) or x.shape[-1] != self.in_features:
            raise InputError(f"expected a (batch, time, {self.in_features}) input, got {tuple(x.shape)}")
        if x.numel() == 0:
            raise InputError(f"the input is empty: {tuple(x.shape)}")

    def _run(self, x: Tensor, state: Tensor | None) -> Tensor:
        """`(..., directions, batch, time, in_features)` to the same with `hidden` last."""
        groups = self.leak.shape[:-2]
        x = x.expand(*groups, -1, -1, -1).flatten(0, -4).transpose(1, 2)
        shape = len(x), x.shape[2], self.hidden_size
        inputs, recurrent, bias, leak = (
            each.flatten(0, -3) for each in (self.input_weight, self.recurrent_weight, self.bias, self.leak)
        )
        weights = Weights(inputs, recurrent, bias, None if (leak == 1).all() else leak)
        states = recur(x, x.new_zeros(shape) if state is None else state.reshape(shape), weights)
        return states.transpose(1, 2).unflatten(0, groups)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.hidden_size}, directions={self.directions}, washout={self.washout}"


def _with_radius(weight: Tensor, radius: float) -> Tensor:
    if radius == 0:
        return torch.zeros_like(weight)
    largest = torch.linalg.eigvals(weight.double()).abs().amax(-1)
    return weight * (radius / largest).to(weight.dtype)[:, None, None]
