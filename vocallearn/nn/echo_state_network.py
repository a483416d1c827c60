"""A reservoir with a linear readout (Philippsen et al. 2014, section II-B)."""

from collections.abc import Iterator
from typing import Any, Self

import torch
from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.nn.readout import RLSReadout
from vocallearn.nn.reservoir import Reservoir
from vocallearn.padding import check_lengths, frame_mask, zero_padding

_CHUNK_VALUES = {"cpu": 2**22, "cuda": 2**28}  # reservoir states held at a time


class EchoStateNetwork(nn.Module):
    """v(k) = W_out h(k), where h is the state of a `Reservoir` and only W_out learns.

    The keywords are those of `Reservoir` and `RLSReadout`. States exist one chunk at a time, so memory does
    not grow with the corpus.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 300,
        *,
        spectral_radius: float = 0.95,
        input_scale: float | None = None,
        leak: float = 1.0,
        bias_scale: float = 0.0,
        washout: int = 0,
        bidirectional: bool = False,
        ridge: float = 1e-3,
        intercept: bool = True,
        forgetting: float = 1.0,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.reservoir = Reservoir(
            in_features,
            hidden_size,
            spectral_radius=spectral_radius,
            input_scale=input_scale,
            leak=leak,
            bias_scale=bias_scale,
            washout=washout,
            bidirectional=bidirectional,
            generator=generator,
        )
        self.readout = RLSReadout(self.reservoir.out_features, out_features, ridge, intercept, forgetting)

    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)`, zero on padding."""
        self.reservoir.check_input(x)
        lengths = check_lengths(x, lengths)
        v = self.reservoir.leak.new_empty(*self.reservoir.members, *x.shape[-3:-1], self.readout.out_features)
        for (sequences, frames), states in self._states(x, lengths):
            v[..., sequences, frames, :] = self.readout(states)
        return zero_padding(v, lengths)

    def fit(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Self:
        """Learn from these sequences alone. `weights`, `(batch, time)` or `(batch, 1)`, weighs the frames."""
        self.readout.fit_moments(self.moments_of(x, y, lengths, weights))
        return self

    def partial_fit(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Self:
        """Learn from these sequences too, by one step of block RLS."""
        self.readout.partial_fit_moments(self.moments_of(x, y, lengths, weights))
        return self

    @torch.no_grad()
    def moments_of(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Tensor:
        """The readout's sufficient statistics on these sequences; the network does not change."""
        self.reservoir.check_input(x)
        if y.shape[-3:-1] != x.shape[-3:-1]:
            raise InputError(f"inputs {tuple(x.shape)} and targets {tuple(y.shape)} differ in batch or time")
        if weights is not None:
            weights = weights.expand(*self.reservoir.members, *x.shape[-3:-1])
        if (lengths := check_lengths(x, lengths)) is not None:
            mask = frame_mask(lengths, x.shape[-2])
            weights = mask if weights is None else weights.where(mask, 0)
        total = torch.zeros_like(self.readout.moments)
        for (sequences, frames), states in self._states(x, lengths):
            share = None if weights is None else weights[..., sequences, frames]
            total += self.readout.moments_of(states, y[..., sequences, frames, :], weights=share)
        return total

    def structure(self) -> dict[str, Any]:
        """Arguments that build a network into which this one's `state_dict` loads."""
        return {
            "in_features": self.reservoir.in_features,
            "out_features": self.readout.out_features,
            "hidden_size": self.reservoir.hidden_size,
            "spectral_radius": 0,
            "washout": self.reservoir.washout,
            "bidirectional": self.reservoir.directions == 2,
            "intercept": self.readout.intercept,
            "forgetting": self.readout.forgetting,
        }

    def _states(self, x: Tensor, lengths: Tensor | None) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
        """Chunks of states, each with the sequences and frames that it covers."""
        batch, time = x.shape[-3:-1]
        width = self.reservoir.members.numel() * self.reservoir.out_features
        budget = max(1, _CHUNK_VALUES.get(x.device.type, _CHUNK_VALUES["cpu"]) // width)
        both_ways = self.reservoir.directions == 2
        rows = min(batch, max(budget // time, 1 if both_ways else 64))
        span = time if both_ways else max(1, budget // rows)
        x = zero_padding(x, lengths)
        for first in range(0, batch, rows):
            sequences, state = slice(first, first + rows), None
            ends = lengths[sequences] if both_ways and lengths is not None else None
            for start in range(0, time, span):
                frames = slice(start, start + span)
                states = self.reservoir(x[..., sequences, frames, :], ends, state)
                state = states[..., -1, :]
                yield (sequences, frames), states


class ExtremeLearningMachine(EchoStateNetwork):
    """The network without memory, W_res = 0: v(k) = W_out tanh(W_in u(k) + b)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 300,
        *,
        input_scale: float | None = None,
        bias_scale: float = 0.0,
        ridge: float = 1e-3,
        intercept: bool = True,
        forgetting: float = 1.0,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(
            in_features,
            out_features,
            hidden_size,
            spectral_radius=0,
            input_scale=input_scale,
            bias_scale=bias_scale,
            ridge=ridge,
            intercept=intercept,
            forgetting=forgetting,
            generator=generator,
        )
