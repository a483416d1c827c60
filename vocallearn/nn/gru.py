"""A gated recurrent network: the trained counterpart of a reservoir."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

from vocallearn.padding import check_lengths, zero_padding
from vocallearn.seeding import generator_for, seeded


class GRUNetwork(nn.Module):
    """Bidirectional GRU layers of `hidden_size` units each way, and a linear map. It learns by gradient descent."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden_size: int = 96,
        layers: int = 1,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        with seeded(generator or generator_for("network")):
            self.recurrent = nn.GRU(in_features, hidden_size, layers, batch_first=True, bidirectional=True)
            self.last = nn.Linear(2 * hidden_size, out_features)

    def forward(self, x: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`(batch, time, in_features)` to `(batch, time, out_features)`, zero on padding."""
        if (lengths := check_lengths(x, lengths)) is None:
            return self.last(self.recurrent(x)[0])
        states = self.recurrent(rnn.pack_padded_sequence(x, lengths.cpu(), True, enforce_sorted=False))[0]
        return zero_padding(self.last(rnn.pad_packed_sequence(states, True, total_length=x.shape[1])[0]), lengths)

    def structure(self) -> dict[str, Any]:
        """Arguments that build a network into which this one's `state_dict` loads."""
        sizes = {"hidden_size": self.recurrent.hidden_size, "layers": self.recurrent.num_layers}
        return {"in_features": self.in_features, "out_features": self.out_features} | sizes
