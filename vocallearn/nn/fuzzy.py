"""The extended fuzzy neural network of Huang and Er 2013, section 4.1 (eqs. 7 to 13)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.nn.fuzzy_growth import Growth, grow_rules
from vocallearn.nn.fuzzy_rules import SHARPNESS, distances, regressors
from vocallearn.nn.readout import RidgeReadout, RLSReadout
from vocallearn.padding import check_lengths, frame_mask, zero_padding

_CHUNK = 4096  # frames whose regressors are held at a time


class FuzzyNetwork(nn.Module):
    """Gaussian rules with linear (TSK) consequents, each gated by its own firing one frame earlier:

        d_j^2 = mean_i (x_i - c_ij)^2 / sigma_ij^2
        psi(t) = softmax_j(-6 d_j^2 + log sigmoid(psi_j(t - 1)))
        y = sum_j psi_j (a_j + b_j . x)

    Inputs are z-scored inside. `fit` grows the rules. The consequents are one global linear fit plus each
    rule's departure from it, so the ridge pulls a rule with few frames towards that fit rather than to zero.

    Args:
        recurrent: without it the gate is left out.
        ridge: per frame.
        growth: the thresholds of structure learning.
    """

    centres: Tensor  # (rules, in_features)
    widths: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        recurrent: bool = True,
        ridge: float = 2e-4,
        growth: Growth | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features, self.recurrent = in_features, out_features, recurrent
        self.ridge, self.growth = ridge, growth or Growth()
        self.register_buffer("mean", torch.zeros(in_features))
        self.register_buffer("deviation", torch.ones(in_features))
        self.register_buffer("centres", torch.zeros(1, in_features))
        self.register_buffer("widths", torch.ones(1, in_features))
        self.linear = RidgeReadout(in_features, out_features)
        self._set_rules(self.centres, self.widths)
        self.history: list[tuple[int, int, float]] = []  # of the last growth: frames seen, rules, RMSE

    @property
    def rules(self) -> int:
        return len(self.centres)

    def forward(self, x: Tensor, lengths: Tensor | None = None, state: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)`, zero on padding."""
        if x.ndim == 3 and x.numel() == 0:
            return x.new_zeros(*x.shape[:2], self.out_features)
        x = zero_padding(x, lengths := check_lengths(x, lengths))
        firing, scaled = self.firing(x, state).flatten(0, 1), self.scaled(x).flatten(0, 1)
        pairs = zip(firing.split(_CHUNK), scaled.split(_CHUNK), strict=True)
        y = self.linear(scaled) + torch.cat([self.readout(regressors(*pair)) for pair in pairs])
        return zero_padding(y.unflatten(0, x.shape[:2]).to(x.dtype), lengths)

    def scaled(self, x: Tensor) -> Tensor:
        if x.ndim != 3 or x.shape[-1] != self.in_features:
            raise InputError(f"expected a (batch, time, {self.in_features}) input, got {tuple(x.shape)}")
        return (x.to(self.mean.dtype) - self.mean) / self.deviation

    def firing(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """psi, `(batch, time, rules)`. To continue a sequence, pass its last frame as `state`."""
        match = -SHARPNESS * distances(self.scaled(x), self.centres, self.widths)
        if not self.recurrent:
            return match.softmax(-1)
        history = [torch.zeros_like(match[:, 0]) if state is None else state]
        for frame in match.unbind(1):
            history.append((frame + nn.functional.logsigmoid(history[-1])).softmax(-1))
        return torch.stack(history[1:], 1)

    @torch.no_grad()
    def fit(
        self,
        x: Tensor,
        y: Tensor,
        lengths: Tensor | None = None,
        weights: Tensor | None = None,
        generator: torch.Generator | None = None,
    ) -> Self:
        """Grow the rules on a shuffled sample of the frames, then fit the consequents on all of them.

        `weights`, `(batch, time)`, weighs the frames; those of weight 0 only set the gates' history.
        """
        weights = self._weights(x, y, lengths, weights)
        frames = x[weights > 0].to(self.mean.dtype)
        if len(frames) < 2 or not (frames.isfinite().all() and y[weights > 0].isfinite().all()):
            raise InputError("a fuzzy network needs two frames or more, without NaN or infinite values")
        self.mean, self.deviation = frames.mean(0), frames.std(0).clamp_min(1e-6)
        order = torch.randperm(len(frames), generator=generator)[: self.growth.samples]
        residual = y - self._fit_linear(x, y, weights)(self.scaled(x))
        inputs, targets = (each[weights > 0][order].cpu() for each in (self.scaled(x), residual))
        centres, widths, self.history = grow_rules(inputs, targets, self.growth, self.ridge)
        self._set_rules(centres.to(self.mean), widths.to(self.mean))
        return self.fit_consequents(x, y, lengths, weights)

    @torch.no_grad()
    def fit_consequents(
        self, x: Tensor, y: Tensor, lengths: Tensor | None = None, weights: Tensor | None = None
    ) -> Self:
        """Keep the rules, and learn their consequents from these frames alone."""
        weights = self._weights(x, y, lengths, weights)
        self.readout.ridge.fill_(self.ridge * weights.sum())
        self._fit_linear(x, y, weights)
        self.readout.fit_moments(self._moments(x, y, weights))
        return self

    @torch.no_grad()
    def partial_fit(self, x: Tensor, y: Tensor, lengths: Tensor | None = None) -> Self:
        """Update the consequents with more frames, by block RLS."""
        self.readout.partial_fit_moments(self._moments(x, y, self._weights(x, y, lengths, None)))
        return self

    def describe(
        self, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None, terms: int = 3
    ) -> str:
        """The rules in words, in the inputs' own units, each with its `terms` strongest conditions and slopes."""
        inputs = inputs or [f"x{index}" for index in range(self.in_features)]
        outputs = outputs or [f"y{index}" for index in range(self.out_features)]
        departures = self.readout.weight[:-1].unflatten(0, (self.rules, -1))
        lines, terms = [], min(terms, self.in_features)
        for number, (centre, width, rule) in enumerate(zip(self.centres, self.widths, departures, strict=True), 1):
            place, reach = self.mean + centre * self.deviation, width * self.deviation
            chosen = ((centre.abs() + 1) / width).topk(terms).indices.tolist()
            lines.append(
                f"Rule {number}: if " + " and ".join(f"{inputs[i]} is {place[i]:.3g} ± {reach[i]:.3g}" for i in chosen)
            )
            slopes = rule[1:] + self.linear.weight[:-1]
            at_centre = rule[0] + self.linear.weight[-1] + centre.double() @ slopes
            for name, value, slope in zip(outputs, at_centre, slopes.T, strict=True):
                chosen = slope.abs().topk(terms).indices.tolist()
                parts = " ".join(f"{slope[i] / self.deviation[i]:+.3g} Δ{inputs[i]}" for i in chosen)
                lines.append(f"    then {name} = {value:.3g} {parts}")
        return "\n".join(lines)

    def _weights(self, x: Tensor, y: Tensor, lengths: Tensor | None, weights: Tensor | None) -> Tensor:
        if y.shape != (*self.scaled(x).shape[:2], self.out_features):
            raise InputError(
                f"expected {self.out_features} targets for each frame of {tuple(x.shape)}, got {tuple(y.shape)}"
            )
        weights = x.new_ones(x.shape[:2]) if weights is None else weights.to(x).expand(x.shape[:2])
        lengths = check_lengths(x, lengths)
        return weights if lengths is None else weights.where(frame_mask(lengths, x.shape[1]), 0)

    def _fit_linear(self, x: Tensor, y: Tensor, weights: Tensor) -> RidgeReadout:
        self.linear.ridge.fill_(self.ridge * weights.sum())
        return self.linear.fit(self.scaled(x), y, weights=weights)

    def _moments(self, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        total = torch.zeros_like(self.readout.moments)
        chunks = (each[weights > 0].split(_CHUNK) for each in (self.firing(x), self.scaled(x), y, weights))
        for firing, scaled, target, weight in zip(*chunks, strict=True):
            total += self.readout.moments_of(regressors(firing, scaled), target - self.linear(scaled), weights=weight)
        return total

    def _set_rules(self, centres: Tensor, widths: Tensor) -> None:
        self.centres, self.widths = centres, widths
        size = len(centres) * (1 + self.in_features)
        self.readout = RLSReadout(size, self.out_features, intercept=False).to(centres.device)

    def _load_from_state_dict(self, state: Mapping[str, Any], prefix: str, *arguments: Any) -> None:
        """Take on the stored number of rules first."""
        if (centres := state.get(prefix + "centres")) is not None:
            self._set_rules(*self.mean.new_ones(2, len(centres), self.in_features))
        super()._load_from_state_dict(state, prefix, *arguments)
