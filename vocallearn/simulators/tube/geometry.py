"""From tract parameters to an area function, distilled from VocalTractLab's tubes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.nn.linear import ResidualNetwork
from vocallearn.simulators.base import PARAMETERS

SECTIONS = 40
PLACES = {
    "tongue_body": slice(10, 28),
    "tongue_tip": slice(28, 37),
    "lip": slice(37, 40),
}  # sections of an oral closure
CLOSED_AREA = 0.02  # cm^2; a narrower section counts as closed
_SOFT_AREA = 0.1  # cm^2; errors count relative to the area above this, and absolutely below it
_OUTPUTS = ((1, 1), (10, -16), (0, 0.4))  # offset and scale of the network's size, -2 c - 2 and length
_USED = [index for index, name in enumerate(PARAMETERS[:TRACT_VALUES]) if name not in ("TRX", "TRY")]


class Geometry(nn.Module):
    """Predicts for each section its length, its area while open, and a signed contact c that closes it:

    area = open area * sigmoid(-2 c - 2).

    Area falls to zero within a fraction of a millimetre of movement, which one smooth output would blur.
    VocalTractLab derives the tongue root, TRX and TRY, from the other parameters, so they are not used.
    """

    limits: Tensor
    used: Tensor
    inputs: Tensor  # offsets and scales
    outputs: Tensor

    def __init__(self, limits: Tensor, width: int = 320, depth: int = 4) -> None:
        super().__init__()
        self.register_buffer("limits", limits.clone())
        self.register_buffer("used", torch.tensor(_USED), False)
        self.register_buffer(
            "inputs", 10 * torch.stack([-limits.mean(0), torch.ones_like(limits[0])]) / limits.diff(dim=0), False
        )
        self.register_buffer("outputs", torch.tensor(_OUTPUTS).T.repeat_interleave(SECTIONS, 1), False)
        self.network = ResidualNetwork(len(_USED), 3 * SECTIONS, width, depth)

    def forward(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """`(..., 30)` to the area (cm^2) and the length (cm) of `(..., 40)` sections, glottis first."""
        open_area, opening, length = self._predict(parameters)
        return open_area * torch.sigmoid(opening), length

    def openings(self, parameters: Tensor) -> Tensor:
        """`(..., 40)`: -2 c - 2, which is negative in a closure. Unlike the area, it has a gradient before one."""
        return self._predict(parameters)[1]

    def loss(self, parameters: Tensor, area: Tensor, length: Tensor) -> Tensor:
        """The misfit to true tubes: areas where open, contact by section and by frame, and lengths."""
        open_area, opening, predicted_length = self._predict(parameters)
        closed, contact = (area < CLOSED_AREA).float(), -opening / 2 - 1
        area_error = ((open_area + _SOFT_AREA) / (area + _SOFT_AREA)).log().abs() * (1 - closed)
        emphasis = 1 + 1 / (area + 0.25)  # narrow places set the formants
        return (
            (area_error * emphasis).mean()
            + functional.binary_cross_entropy_with_logits(contact, closed)
            + 0.1 * functional.binary_cross_entropy_with_logits(contact.amax(-1), closed.amax(-1))
            + 2 * (predicted_length / length.clamp_min(0.01)).log().abs().mean()
        )

    def _predict(self, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = torch.addcmul(self.inputs[0], parameters, self.inputs[1]).index_select(-1, self.used)
        size, opening, length = torch.addcmul(self.outputs[0], self.network(x), self.outputs[1]).chunk(3, -1)
        root = functional.softplus(size)
        return root * root, opening, 0.8 * torch.sigmoid(length)
