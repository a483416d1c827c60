"""VocalTractLab's gestural score: tiers of targets that the articulators approach one after another."""

from dataclasses import dataclass
from xml.etree import ElementTree

from vocallearn.errors import InputError
from vocallearn.formats.text import MAX_SECONDS, parse_number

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
_MAX_CHARACTERS = 10 * 2**20
_NUMERIC_TIERS = ("velic", "f0", "lung-pressure")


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


def parse_score(text: str, name: str = "gestural score") -> Score:
    """The gestures of a `.ges` file. `name` is for errors."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{name}: a score may have up to {_MAX_CHARACTERS // 2**20} MB")
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"{name}: not the XML of a gestural score ({error})") from None
    score: Score = {}
    for sequence in root:
        tier = sequence.get("type", "").lower().removesuffix("-gestures")
        if tier not in TIERS or tier in score:
            raise InputError(f"{name}: not a gestural score: <{sequence.tag}> is an unknown or repeated tier")
        score[tier] = [
            _parse_gesture(element, tier, f"{name}, {tier} gesture {number}")
            for number, element in enumerate(sequence, 1)
        ]
    if not 0.01 <= score_duration(score) <= MAX_SECONDS:
        raise InputError(f"{name}: lasts {score_duration(score):g} s, outside 0.01 to {MAX_SECONDS} s")
    return score


def score_duration(score: Score) -> float:
    return max((sum(gesture.duration for gesture in tier) for tier in score.values()), default=0)


def _parse_gesture(element: ElementTree.Element, tier: str, where: str) -> Gesture:
    attributes = {key.lower(): value.strip() for key, value in element.items()}

    def number(key: str, default: str = "") -> float:
        return parse_number(attributes.get(key, default), f"{where}, {key}")

    target: str | float | None = None
    if not number("neutral", "0"):
        target = number("value") if tier in _NUMERIC_TIERS else attributes.get("value") or None
    gesture = Gesture(target, number("duration_s"), number("time_constant_s"), number("slope", "0"))
    if gesture.duration < 0 or gesture.time_constant <= 0:
        raise InputError(f"{where}: needs duration_s >= 0 and time_constant_s > 0")
    return gesture
