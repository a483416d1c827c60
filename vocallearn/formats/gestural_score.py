"""VocalTractLab's gestural score: tiers of targets that the articulators approach one after another."""

import math
from dataclasses import dataclass, replace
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
TRACT_TIERS = tuple(TIERS)[:5]
CONSONANT_TIERS = TRACT_TIERS[1:4]
SHORTEST = 0.001  # s, of a gesture that the library takes
_NUMERIC_TIERS = ("velic", "f0", "lung-pressure")
_IN_DPA = {"dpa": 1.0, "pa": 10.0, "hpa": 1e3, "kpa": 1e4, "cmh2o": 980.665}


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
        unit = sequence.get("unit", "").strip() or TIERS[tier]
        score[tier] = [
            _in_own_unit(_parse_gesture(element, tier, f"{name}, {tier} gesture {number}"), tier, unit, name)
            for number, element in enumerate(sequence, 1)
        ]
    if not 0.01 <= score_duration(score) <= MAX_SECONDS:
        raise InputError(f"{name}: lasts {score_duration(score):g} s, outside 0.01 to {MAX_SECONDS} s")
    return score


def score_duration(score: Score) -> float:
    return max((sum(gesture.duration for gesture in tier) for tier in score.values()), default=0)


def excerpt(gestures: list[Gesture], start: float, stop: float) -> list[Gesture]:
    """The part of a tier between two times. A remnant that is too short goes to its neighbour."""
    kept: list[Gesture] = []
    begin, covered = 0.0, start
    for each in gestures:
        end = min(begin + each.duration, stop)
        if end - covered >= SHORTEST:
            target = each.target + each.slope * (covered - begin) if isinstance(each.target, float) else each.target
            kept.append(replace(each, target=target, duration=end - covered))
            covered = end
        elif end > covered and kept:
            kept[-1], covered = replace(kept[-1], duration=kept[-1].duration + end - covered), end
        begin += each.duration
    return kept


def _in_own_unit(gesture: Gesture, tier: str, unit: str, name: str) -> Gesture:
    """The library would ignore the unit."""
    if unit.lower() == TIERS[tier].lower() or not isinstance(value := gesture.target, float):
        return gesture
    if tier == "lung-pressure" and (factor := _IN_DPA.get(unit.lower())):
        return replace(gesture, target=value * factor, slope=gesture.slope * factor)
    if tier == "f0" and unit.lower() == "hz" and value > 0 and not gesture.slope:
        return replace(gesture, target=12 * math.log2(value))
    raise InputError(f"{name}: the {tier} tier is in '{unit}'; give it in {TIERS[tier] or 'no unit'}")


def _parse_gesture(element: ElementTree.Element, tier: str, where: str) -> Gesture:
    attributes = {key.lower(): value.strip() for key, value in element.items()}

    def number(key: str, default: str = "") -> float:
        return parse_number(attributes.get(key, default), f"{where}, {key}")

    target: str | float | None = None
    if number("neutral", "0") <= 0 or tier not in (*CONSONANT_TIERS, "velic"):  # elsewhere the library ignores the flag
        target = number("value") if tier in _NUMERIC_TIERS else attributes.get("value") or None
    gesture = Gesture(target, number("duration_s"), number("time_constant_s"), number("slope", "0"))
    if gesture.duration < 0 or gesture.time_constant <= 0:
        raise InputError(f"{where}: needs duration_s >= 0 and time_constant_s > 0")
    return gesture
