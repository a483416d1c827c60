"""Table 1 of Huang and Er 2013: the muscle activations that the paper trains its network on."""

import torch
from torch import Tensor

# GGa, GGp, SG, HG, SL, MA, OO, RO
_LABIAL, _ALVEOLAR, _VELAR = (0, 0, 0, 0.5, 0, 0, 1, 1), (0, 0, 1, 0, 1, 0, 0, 0), (1, 1, 0, 0, 0, 0, 0, 0)
TABLE_1 = {
    "p": _LABIAL,
    "b": _LABIAL,
    "t": _ALVEOLAR,
    "d": _ALVEOLAR,
    "k": _VELAR,
    "g": _VELAR,
    "aa": (1, 0, 0, 1, 0, 0, 0, 0),
    "ii": (0, 1, 0, 0, 0, 1, 0, 1),
    "o": (0, 0, 1, 0, 0, 0, 1, 0),
    "uu": (0, 1, 1, 0, 0, 1, 1, 0),
    "e": (0, 0, 0, 0, 0, 0.5, 0, 0),
}


def reference_activation(phones: tuple[str, str], vowel_start: int, frames: int) -> Tensor:
    """u_r, `(frames, 8)`: a step from the plosive's row to the vowel's."""
    rows = torch.tensor([TABLE_1[phone] for phone in phones], dtype=torch.float32)
    return rows[(torch.arange(frames) >= vowel_start).long()]
