"""What the learner takes to be a possible movement."""

from typing import Self

import torch
from torch import Tensor, nn

from vocallearn.padding import check_lengths, frame_mask, zero_padding


class MovementPrior(nn.Module):
    """A Gaussian over postures, x = mean + basis z with z ~ N(0, I), and a preference for smooth paths.

    Searching in z moves the articulators together, as they moved in the data that the prior was fitted to.
    """

    mean: Tensor
    basis: Tensor  # (coordinates, parameters)
    inverse: Tensor

    def __init__(self, parameters: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(parameters))
        self.register_buffer("basis", torch.eye(parameters))
        self.register_buffer("inverse", torch.eye(parameters))

    def fit(self, articulation: Tensor, lengths: Tensor | None = None, slack: float = 0.01) -> Self:
        """`slack` is a share of each parameter's variance that is added, so that it can also move alone."""
        lengths = check_lengths(articulation, lengths)
        frames = (
            articulation.flatten(0, 1) if lengths is None else articulation[frame_mask(lengths, articulation.shape[1])]
        )
        deviation = frames.double().std(0)
        deviation = deviation.where(deviation > 1e-5, 0)
        scale = 1 / deviation.where(deviation > 0, torch.inf)
        spread, axes = torch.linalg.eigh((frames * scale).T.cov() + slack * torch.eye(len(scale)).to(scale))
        root = axes * spread.sqrt() @ axes.T
        self.mean.copy_(frames.mean(0))
        self.basis.copy_(root * deviation)
        self.inverse.copy_(scale[:, None] * root.inverse())
        return self

    def coordinates(self, articulation: Tensor) -> Tensor:
        return (articulation - self.mean) @ self.inverse

    def costs(self, articulation: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """For each of `(batch, time, 30)`: the mean square of z, and of its second difference in time."""
        z = self.coordinates(articulation)
        if lengths is None:
            return z.square().mean((1, 2)), z.diff(2, 1).square().sum(1).mean(1) / z.shape[1]
        bends = zero_padding(z.diff(2, 1), lengths - 2)
        return zero_padding(z, lengths).square().sum(1).mean(1) / lengths, bends.square().sum(1).mean(1) / lengths
