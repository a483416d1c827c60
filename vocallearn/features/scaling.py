"""Scaling to [-1, 1] (Philippsen et al. 2014, section II-A)."""

from typing import Self

import torch
from torch import Tensor, nn

from vocallearn.padding import check_lengths, hold_last

_CONSTANT = 1e-5  # a feature whose half-range is below this does not vary


class RangeScaler(nn.Module):
    """Maps the range that each feature had in `fit` to [-1, 1]; a constant feature maps to 0 and back."""

    centre: Tensor
    half_range: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("half_range", torch.ones(features))

    def fit(self, x: Tensor, lengths: Tensor | None = None) -> Self:
        low, high = hold_last(x.detach(), check_lengths(x, lengths)).flatten(0, -2).aminmax(dim=0)
        self.centre.copy_((high + low) / 2)
        self.half_range.copy_((high - low) / 2).masked_fill_(self.half_range < _CONSTANT, 0)
        return self

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.centre) / self.half_range.where(self.half_range > 0, torch.inf)

    def inverse(self, scaled: Tensor) -> Tensor:
        return scaled * self.half_range + self.centre
