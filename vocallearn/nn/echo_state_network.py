"""A reservoir with a linear readout (Philippsen et al. 2014, section II-B)."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.nn.arrays import takes_arrays
from vocallearn.nn.ensemble import ensemble_member
from vocallearn.nn.readout import RLSReadout
from vocallearn.nn.reservoir import Reservoir
from vocallearn.nn.threads import in_threads
from vocallearn.padding import check_lengths, without_padding, zero_padding

_CPU_CHUNK, _GPU_CHUNK = 2**22, 2**28  # reservoir states held at a time


class EchoStateNetwork(nn.Module):
    """v(k) = W_out h(k), where h is the state of a `Reservoir` and only W_out learns.

    The keywords are those of `Reservoir` and `RLSReadout`. States exist one chunk at a time, so memory does
    not grow with the corpus. The methods take NumPy arrays too.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 300,
        *,
        spectral_radius: float = 0.9,
        input_scale: float | Literal["auto"] | None = "auto",
        leak: float = 1.0,
        bias_scale: float = 0.05,
        washout: int = 0,
        bidirectional: bool = False,
        ridge: float | Literal["auto"] = "auto",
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
        self.in_features, self.out_features = in_features, out_features

    @takes_arrays
    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)`, zero on padding."""
        self.reservoir.check_input(x)
        lengths = check_lengths(x, lengths)
        self._check_fitted()
        if self._one_by_one(x):
            inputs = x.expand(*self.reservoir.members, -1, -1, -1)
            return torch.stack([ensemble_member(self, index)(own, lengths) for index, own in enumerate(inputs)])
        v = self.reservoir.leak.new_empty(*self.reservoir.members, *x.shape[-3:-1], self.readout.out_features)
        for sequences in self._batches(x):
            for frames, states in self._states(x, lengths, sequences):
                v[..., sequences, frames, :] = self.readout(states)
        return zero_padding(v, lengths)

    @takes_arrays
    def fit(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Self:
        """Learn from these sequences alone. `weights`, `(batch, time)` or `(batch, 1)`, weighs the frames."""
        self.readout.fit_moments(self.moments_of(x, y, lengths, weights))
        return self

    @takes_arrays
    def partial_fit(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Self:
        """Learn from these sequences too, by one step of block RLS."""
        self.readout.partial_fit_moments(self.moments_of(x, y, lengths, weights))
        return self

    @takes_arrays
    def stream(self, x: Tensor, state: Tensor | None = None, targets: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The outputs for the next `(batch, time, in_features)` of a sequence, and the state to pass on.

        With `targets`, the readout then learns them by RLS, which costs O(units^2) for a single frame.
        """
        if targets is None:
            self._check_fitted()
        if self.reservoir.directions == 2:
            raise InputError("a bidirectional reservoir reads whole sequences; it cannot stream or generate")
        states = self.reservoir(x, state=state)
        outputs = self.readout(states)
        if targets is not None:
            self.readout.partial_fit(states, targets)
        return outputs, states[..., -1, :]

    @takes_arrays
    def generate(self, prompt: Tensor, steps: int) -> Tensor:
        """The `steps` frames after `prompt`, `(batch, time, features)`, of a network fitted to give the next one."""
        if self.in_features != self.out_features or steps < 1:
            raise InputError("generating feeds outputs back as inputs, so it needs as many of each, and steps >= 1")
        frames, state = [prompt], None
        for _ in range(steps):
            outputs, state = self.stream(frames[-1], state)
            frames.append(outputs[..., -1:, :])
        return torch.cat(frames[1:], -2)

    @torch.no_grad()
    def moments_of(self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None) -> Tensor:
        """The readout's sufficient statistics on these sequences; the network does not change."""
        self.reservoir.check_input(x)
        if y.shape[-3:-1] != x.shape[-3:-1]:
            raise InputError(f"inputs {tuple(x.shape)} and targets {tuple(y.shape)} differ in batch or time")
        members, lengths = self.reservoir.members, check_lengths(x, lengths)
        weights = without_padding(weights, lengths, x.shape[-2])
        weights = None if weights is None else weights.expand(*members, *x.shape[-3:-1])

        def of_member(index: int) -> Tensor:
            own_x, own_y = (each.expand(*members, -1, -1, -1)[index] for each in (x, y))
            own_weights = None if weights is None else weights[index]
            return ensemble_member(self, index).moments_of(own_x, own_y, lengths, own_weights)

        def of_batch(sequences: slice) -> Tensor:
            total = torch.zeros_like(self.readout.moments)
            for frames, states in self._states(x, lengths, sequences):
                share = None if weights is None else weights[..., sequences, frames]
                total += self.readout.moments_of(states, y[..., sequences, frames, :], weights=share)
            return total

        if self._one_by_one(x):
            return torch.stack(list(in_threads(of_member, range(members[0]), x.device)))
        return reduce(Tensor.add_, in_threads(of_batch, self._batches(x), x.device))

    def structure(self) -> dict[str, Any]:
        """Arguments that build a network into which this one's `state_dict` loads."""
        return {
            "in_features": self.in_features,
            "out_features": self.out_features,
            "hidden_size": self.reservoir.hidden_size,
            "spectral_radius": 0,
            "washout": self.reservoir.washout,
            "bidirectional": self.reservoir.directions == 2,
            "intercept": self.readout.intercept,
            "forgetting": self.readout.forgetting,
        }

    def _check_fitted(self) -> None:
        if not (self.readout.frames.all() or self.readout.weight.any()):
            raise InputError(
                "this network's readout learns by `fit`, not by gradient descent, and has not been fitted; "
                "for a layer in a network that you train, use `Reservoir`"
            )

    def _one_by_one(self, x: Tensor) -> bool:
        """On a CPU, the members of an ensemble take turns, so that one's weights and states stay in the cache."""
        return x.is_cpu and bool(self.reservoir.members)

    def _frames_per_chunk(self, x: Tensor) -> int:
        width = self.reservoir.members.numel() * self.reservoir.out_features
        return max(1, (_CPU_CHUNK if x.is_cpu else _GPU_CHUNK) // width)

    def _batches(self, x: Tensor) -> list[slice]:
        """The sequences that run together."""
        batch, time = x.shape[-3:-1]
        rows = max(self._frames_per_chunk(x) // time, 1 if self.reservoir.directions == 2 else 64)
        return [slice(first, first + rows) for first in range(0, batch, rows)]

    def _states(self, x: Tensor, lengths: Tensor | None, sequences: slice) -> Iterator[tuple[slice, Tensor]]:
        """These sequences' states in chunks, each with the frames that it covers."""
        lengths = None if lengths is None else lengths[sequences]
        x, state = zero_padding(x[..., sequences, :, :], lengths), None
        batch, time = x.shape[-3:-1]
        span = time if self.reservoir.directions == 2 else max(1, self._frames_per_chunk(x) // batch)
        for start in range(0, time, span):
            frames = slice(start, start + span)
            states = self.reservoir(x[..., frames, :], lengths if span >= time else None, state)
            state = states[..., -1, :]
            yield frames, states


class ExtremeLearningMachine(EchoStateNetwork):
    """The network without memory, W_res = 0: v(k) = W_out tanh(W_in u(k) + b)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 300,
        *,
        input_scale: float | Literal["auto"] | None = "auto",
        bias_scale: float = 0.2,
        ridge: float | Literal["auto"] = "auto",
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
