"""VocalTractLab's segment file: one phone a line, as `name = a; duration_s = 0.12;`."""

import re
from typing import NamedTuple

from vocallearn.errors import InputError
from vocallearn.formats.text import MAX_SECONDS, numbered_lines, parse_number

_ATTRIBUTE = re.compile(r"\b(name|duration_s)\s*=[ ]*([^;\s]*)", re.IGNORECASE)
_PAUSES = ("-", "_", "#", "<p:>", "<p>", "sil", "sp", "pau")


class Segment(NamedTuple):
    phone: str  # in SAMPA; empty for a pause
    duration: float  # s


def parse_segments(text: str, name: str = "segment file") -> list[Segment]:
    """The phones of a `.seg` file; a title above them is skipped. `name` is for errors."""
    segments: list[Segment] = []
    for number, line in numbered_lines(text, name):
        attributes = {key.lower(): value for key, value in _ATTRIBUTE.findall(line)}
        if not attributes and not segments:
            continue
        where = f"{name}, line {number}"
        if len(attributes) < 2:
            raise InputError(f"{where}: expected 'name = PHONE; duration_s = SECONDS;'")
        phone = "" if attributes["name"].lower() in _PAUSES else attributes["name"]
        segments.append(Segment(phone, parse_number(attributes["duration_s"], where)))
        if segments[-1].duration < 0:
            raise InputError(f"{where}: the duration is negative")
    seconds = sum(segment.duration for segment in segments)
    if not any(segment.phone for segment in segments) or not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"{name}: needs phones that last up to {MAX_SECONDS} s, and has {seconds:g} s")
    return segments


def format_segments(segments: list[Segment]) -> str:
    return "".join(f"name = {phone}; duration_s = {duration:f};\n" for phone, duration in segments)
