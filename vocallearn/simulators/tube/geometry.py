"""From tract parameters to an area function, distilled from VocalTractLab's tubes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.nn.linear import ResidualNetwork
from vocallearn.simulators.base import PARAMETERS

SECTIONS = 40
CLOSED_AREA = 0.02  # cm^2; a narrower section counts as closed
_SOFT_AREA = 0.1  # cm^2; errors count relative to the area above this, and absolutely below it
_USED = [index for index, name in enumerate(PARAMETERS[:TRACT_VALUES]) if name not in ("TRX", "TRY")]


class Geometry(nn.Module):
    """Predicts for each section its length, its area while open, and a signed contact c that closes it:

    area = open area * sigmoid(-2 c - 2).

    Area falls to zero within a fraction of a millimetre of movement, which one smooth output would blur.
    VocalTractLab derives the tongue root, TRX and TRY, from the other parameters, so they are not used.
    """

    limits: Tensor

    def __init__(self, limits: Tensor, width: int = 320, depth: int = 4) -> None:
        super().__init__()
        self.register_buffer("limits", limits.clone())
        self.network = ResidualNetwork(len(_USED), 3 * SECTIONS, width, depth)

    def forward(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """`(..., 30)` to the area (cm^2) and the length (cm) of `(..., 40)` sections, glottis first."""
        open_area, contact, length = self._predict(parameters)
        return open_area * torch.sigmoid(-2 * contact - 2), length

    def loss(self, parameters: Tensor, area: Tensor, length: Tensor) -> Tensor:
        """The misfit to true tubes: areas where open, contact by section and by frame, and lengths."""
        open_area, contact, predicted_length = self._predict(parameters)
        closed = (area < CLOSED_AREA).float()
        area_error = ((open_area + _SOFT_AREA) / (area + _SOFT_AREA)).log().abs() * (1 - closed)
        emphasis = 1 + 1 / (area + 0.25)  # narrow places set the formants
        return (
            (area_error * emphasis).mean()
            + functional.binary_cross_entropy_with_logits(contact, closed)
            + 0.1 * functional.binary_cross_entropy_with_logits(contact.amax(-1), closed.amax(-1))
            + 2 * (predicted_length / length.clamp_min(0.01)).log().abs().mean()
        )

    def _predict(self, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        low, high = self.limits
        x = ((parameters - low) / (high - low) - 0.5)[..., _USED]
        size, contact, length = self.network(10 * x).chunk(3, -1)
        return functional.softplus(size + 1).square(), 8 * contact - 6, 0.8 * torch.sigmoid(0.4 * length)
