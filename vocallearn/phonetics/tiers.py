"""From targets with their times to one tier of a gestural score."""

from vocallearn.formats.gestural_score import SHORTEST, Gesture

Span = tuple[float, float, str | float | None]  # start and stop in seconds, and the target
_RESTS: dict[str, str | float] = {"glottal-shape": "modal", "velic": -0.1, "lung-pressure": 0.0}


def tier_gestures(tier: str, spans: list[Span], seconds: float, time_constant: float) -> list[Gesture]:
    """Gestures that last `seconds` in all. The tier rests in the gaps, and a later start cuts a span short."""
    gestures, moment, rest = [], 0.0, _RESTS.get(tier)
    spans = [*spans, (seconds, seconds, rest)]
    limits = [start for start, _, _ in spans[1:]] + [seconds]
    for (start, stop, target), limit in zip(spans, limits, strict=True):
        for until, value in ((min(start, seconds), rest), (min(stop, limit, seconds), target)):
            if until - moment >= SHORTEST:
                gestures.append(Gesture(value, until - moment, time_constant))
                moment = until
    return gestures
