"""Touch, for what hearing cannot decide.

With the velum open no pressure builds up in the mouth, so a narrow gap makes no noise and sounds like a closure. A
learner without a tutor's articulation would say /m/ with its lip near its teeth, and never close it.
"""

import torch
from torch import Tensor

from vocallearn.simulators import TubeTract
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.tube.geometry import PLACES

_VELUM = PARAMETERS.index("VO")
_OPEN_VELUM = 0.03
_NARROW = 0.25  # cm^2
_FIRM = -10.0  # the geometry's `openings` in a firm closure
_APART = 50.0  # and about 5 mm before one


def nasal_gap(tube: TubeTract, articulation: Tensor) -> Tensor:
    """`(batch, time)` for `(batch, time, 30)`: about 1 where the narrowest place is 5 mm from contact, and 0 at it.

    It is 0 too unless the velum is open and that place is narrow.
    """
    with torch.no_grad():
        area = _least_by_place(tube.geometry(articulation)[0])
    narrowest = area == area.amin(-1, keepdim=True)
    felt = narrowest & (area < _NARROW) & (articulation[..., _VELUM, None] > _OPEN_VELUM)
    gap = (_least_by_place(tube.geometry.openings(articulation)) - _FIRM).relu() / (_APART - _FIRM)
    return (gap * felt).sum(-1)


def _least_by_place(sections: Tensor) -> Tensor:
    return torch.stack([sections[..., place].amin(-1) for place in PLACES.values()], -1)
