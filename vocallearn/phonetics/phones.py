"""The phones, and the gestures that make each consonant."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

CONSONANTS = ("b", "d", "g", "z", "p", "t", "k", "f")  # the paper's
VOWELS = ("a", "e", "i", "o", "u", "E:", "2", "y")  # the paper's, by VocalTractLab's SAMPA names
ALL_VOWELS = (*VOWELS, "I", "E", "O", "U", "9", "Y", "@", "6")
NO_CONSONANT = "_"


@dataclass(frozen=True)
class Consonant:
    """A constriction on one tier with a glottal shape. Times are in seconds.

    The glottal gesture starts `glottis_on` after the constriction's gesture starts and ends `glottis_off`
    after it ends; the latter sets the voice onset time.
    """

    tier: str
    shape: str | None
    glottis: str
    duration: float
    glottis_on: float
    glottis_off: float
    nasal: bool = False


# Timed so that a recogniser of human speech agrees with the label; `scripts/check_tutor.py` measures that.
CONSONANT_GESTURES = {
    "b": Consonant("lip", "ll-labial-closure", "voiced-plosive", 0.13, 0.08, 0.0),
    "d": Consonant("tongue-tip", "tt-alveolar-closure", "voiced-plosive", 0.1, 0.05, 0.0),
    "g": Consonant("tongue-body", "tb-velar-closure", "voiced-plosive", 0.12, 0.07, 0.0),
    "p": Consonant("lip", "ll-labial-closure", "voiceless-plosive", 0.125, 0.01, 0.03),
    "t": Consonant("tongue-tip", "tt-alveolar-closure", "voiceless-plosive", 0.12, 0.01, 0.03),
    "k": Consonant("tongue-body", "tb-velar-closure", "voiceless-plosive", 0.135, 0.01, 0.03),
    "v": Consonant("lip", "ll-dental-fricative", "voiced-fricative", 0.13, 0.02, -0.01),
    "z": Consonant("tongue-tip", "tt-alveolar-fricative", "voiced-fricative", 0.135, 0.02, -0.01),
    "Z": Consonant("tongue-tip", "tt-postalveolar-fricative", "voiced-fricative", 0.135, 0.02, -0.01),
    "f": Consonant("lip", "ll-dental-fricative", "voiceless-fricative", 0.155, 0.0, -0.01),
    "s": Consonant("tongue-tip", "tt-alveolar-fricative", "voiceless-fricative", 0.155, 0.0, -0.01),
    "S": Consonant("tongue-tip", "tt-postalveolar-fricative", "voiceless-fricative", 0.155, 0.0, -0.01),
    "j": Consonant("tongue-body", "tb-palatal-fricative", "modal", 0.1, 0.0, 0.0),
    "C": Consonant("tongue-body", "tb-palatal-fricative", "voiceless-fricative", 0.155, 0.0, -0.01),
    "R": Consonant("tongue-body", "tb-uvular-fricative", "voiced-fricative", 0.11, 0.02, -0.01),
    "x": Consonant("tongue-body", "tb-uvular-fricative", "voiceless-fricative", 0.155, 0.0, -0.01),
    "h": Consonant("lip", None, "h", 0.11, 0.0, 0.0),
    "l": Consonant("tongue-tip", "tt-alveolar-lateral", "modal", 0.11, 0.0, 0.0),
    "m": Consonant("lip", "ll-labial-closure", "modal", 0.12, 0.0, 0.0, nasal=True),
    "n": Consonant("tongue-tip", "tt-alveolar-closure", "modal", 0.12, 0.0, 0.0, nasal=True),
    "N": Consonant("tongue-body", "tb-velar-closure", "modal", 0.13, 0.0, 0.0, nasal=True),
    NO_CONSONANT: Consonant("lip", None, "modal", 0.04, 0.0, 0.0),
}

PLOSIVES = ("b", "d", "g", "p", "t", "k")
SILENCE = ""
PHONES = (SILENCE, *(name for name in CONSONANT_GESTURES if name != NO_CONSONANT), *ALL_VOWELS)


def among(phones: Tensor, names: Iterable[str]) -> Tensor:
    """True where `phones`, indices into `PHONES`, are one of `names`."""
    return torch.isin(phones, phones.new_tensor([PHONES.index(name) for name in names]))
