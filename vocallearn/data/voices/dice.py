"""Random draws for a batch of utterances, shaped to broadcast over `(batch, time, features)`."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.seeding import smooth_noise


@dataclass
class Dice:
    batch: int
    time: int
    generator: torch.Generator

    def between(self, low: Tensor | float, high: Tensor | float) -> Tensor:
        """One place in the range for each utterance."""
        return low + (high - low) * torch.rand(self.batch, 1, 1, generator=self.generator)

    def chance(self, probability: float) -> Tensor:
        return self.between(0, 1) < probability

    def ripple(self, size: int, width: float) -> Tensor:
        """`(batch, 1, size)` of variance 1, smooth over `width` features."""
        return smooth_noise((self.batch, size, 1), width, self.generator).mT

    def drift(self, width: float, size: int = 1) -> Tensor:
        """`(batch, time, size)` of variance 1, smooth over `width` frames."""
        return smooth_noise((self.batch, self.time, size), width, self.generator)

    def grain(self, size: int) -> Tensor:
        """`(batch, time, size)` white noise of variance 1."""
        return torch.randn(self.batch, self.time, size, generator=self.generator)


def gain(decibels: Tensor) -> Tensor:
    """Of power."""
    return 10 ** (decibels / 10)
