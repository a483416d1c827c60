"""VocalTractLab's gestural score: tiers of targets that the articulators approach one after another."""

from dataclasses import dataclass
from xml.etree import ElementTree

# Each tier, with the unit of its values.
TIERS = {
    "vowel": "",
    "lip": "",
    "tongue-tip": "",
    "tongue-body": "",
    "velic": "",
    "glottal-shape": "",
    "f0": "st",
    "lung-pressure": "dPa",
}


@dataclass(frozen=True)
class Gesture:
    """A shape's name or a number, held for `duration` seconds. None leaves the tier neutral."""

    target: str | float | None
    duration: float
    time_constant: float = 0.012
    slope: float = 0.0


Score = dict[str, list[Gesture]]  # by tier


def format_score(score: Score) -> str:
    """The XML of a `.ges` file."""
    root = ElementTree.Element("gestural_score")
    for tier, unit in TIERS.items():
        sequence = ElementTree.SubElement(root, "gesture_sequence", type=f"{tier}-gestures", unit=unit)
        for gesture in score.get(tier, []):
            ElementTree.SubElement(
                sequence,
                "gesture",
                value="" if gesture.target is None else str(gesture.target),
                slope=f"{gesture.slope:f}",
                duration_s=f"{gesture.duration:f}",
                time_constant_s=f"{gesture.time_constant:f}",
                neutral=str(int(gesture.target is None)),
            )
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False) + "\n"
