"""A temporal convolutional network."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.errors import InputError
from vocallearn.nn.linear import Linear
from vocallearn.padding import check_lengths, hold_last, zero_padding
from vocallearn.seeding import generator_for, initialise


class ConvNetwork(nn.Module):
    """Residual blocks between two linear maps: h <- h + W_2 gelu(W_1 [n(k - d), n(k), n(k + d)]), n = norm(h).

    There is a block for each dilation d, so an output sees sum(dilations) steps each way. Beyond a sequence's ends
    its first and last steps are held. It learns by gradient descent.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 384,
        dilations: Sequence[int] = (1, 2, 4, 8, 2, 1),
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if min(in_features, out_features, hidden_size, *dilations) < 1:
            raise InputError(f"a network needs sizes and dilations >= 1; got {hidden_size=}, {dilations=}")
        self.in_features, self.out_features, self.dilations = in_features, out_features, list(dilations)
        with torch.random.fork_rng(devices=()):
            self.first, self.last = Linear(in_features, hidden_size), Linear(hidden_size, out_features)
            self.blocks = nn.ModuleList(
                nn.Sequential(Linear(3 * hidden_size, hidden_size), nn.GELU(), Linear(hidden_size, hidden_size))
                for _ in dilations
            )
        initialise(self, generator or generator_for("network"))
        nn.init.zeros_(self.last.weight)

    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)`, zero on padding."""
        if x.ndim != 3 or x.shape[-1] != self.in_features:
            raise InputError(f"expected (batch, time, {self.in_features}) inputs, got {tuple(x.shape)}")
        lengths, time = check_lengths(x, lengths), x.shape[1]
        h = self.first(zero_padding(x, lengths)).to(x.dtype)
        for block, d in zip(self.blocks, self.dilations, strict=True):
            n = hold_last(functional.layer_norm(h, h.shape[-1:]), lengths)
            held = torch.cat([n[:, :1].expand(-1, d, -1), n, n[:, -1:].expand(-1, d, -1)], 1)
            h = h + block(torch.cat([held[:, :time], n, held[:, -time:]], -1))
        with torch.autocast(x.device.type, enabled=False):
            return zero_padding(self.last(functional.layer_norm(h, h.shape[-1:])), lengths)

    def structure(self) -> dict[str, Any]:
        """Arguments that build a network into which this one's `state_dict` loads."""
        sizes = {"in_features": self.in_features, "out_features": self.out_features}
        return sizes | {"hidden_size": self.first.out_features, "dilations": self.dilations}
