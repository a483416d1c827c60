"""Gestural scores for any string of syllables, with timing that spans the habits of many languages."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from vocallearn.data.phones import ALL_VOWELS, CONSONANT_GESTURES, VOWELS
from vocallearn.formats.gestural_score import Gesture, Score
from vocallearn.seeding import choose, uniform

_RESTS: dict[str, str | float] = {"glottal-shape": "modal", "velic": -0.1, "lung-pressure": 0.0}


def nonsense_word(seconds: float, generator: torch.Generator) -> list[tuple[str, str]]:
    """Consonant-vowel pairs that fit into `seconds`; plosives and the plain vowels are the commonest."""
    consonants, vowels = [*CONSONANT_GESTURES, *"pbtdkg"], ALL_VOWELS + VOWELS + tuple("aeiou")
    count = choose(range(1, max(1, round(seconds / 0.28)) + 1), generator)
    return [(choose(consonants, generator), choose(vowels, generator)) for _ in range(count)]


def word_score(syllables: Sequence[tuple[str, str]], seconds: float, generator: torch.Generator) -> Score:
    """One way to say these consonant-vowel pairs, after a short silence, in a score that lasts `seconds`.

    Voiceless plosives range from unaspirated to aspirated, and voiced ones from briefly to fully voiced; a
    small leak at the velum stands for the expansion of the pharynx that sustains voicing in a closure.
    """

    def between(low: float, high: float) -> float:
        return uniform(low, high, generator)

    effort, start = between(0.0105, 0.014), between(0.01, 0.1)
    spans: dict[str, list[tuple[float, float, str | float | None]]] = defaultdict(list)
    moment, vowel_start = start, 0.0
    for index, (consonant, vowel) in enumerate(syllables):
        phone, first = CONSONANT_GESTURES[consonant], index == 0
        release = moment + phone.duration * (between(0.5, 1.3) if first else between(0.85, 1.2))
        onset = 0.0 if first else moment
        glottis_off = release + phone.glottis_off + (between(-0.05, 0.01) if phone.glottis_off > 0 else 0)
        spans[phone.tier].append((onset, release, phone.shape))
        spans["glottal-shape"].append((0.0 if first else onset + phone.glottis_on, glottis_off, phone.glottis))
        if phone.nasal or phone.glottis == "voiced-plosive":
            spans["velic"].append(
                (onset, release - 0.02 * (not phone.nasal), 0.5 if phone.nasal else between(-0.05, 0.05))
            )
        vowel_start = 0.0 if first else (moment + release) / 2
        spans["vowel"].append((vowel_start, seconds, vowel))
        share = (seconds - 0.1 - release) / (len(syllables) - index)
        moment = release + max(0.05, min(0.35, share - 0.1 * (index < len(syllables) - 1)) * between(0.5, 1))
    spans["lung-pressure"].append((start, moment, between(6500, 10_000)))

    score = {tier: _gestures(each, _RESTS.get(tier), seconds, effort) for tier, each in spans.items()}
    silence, breath, *rest = score["lung-pressure"]
    score["lung-pressure"] = [silence, Gesture(breath.target, breath.duration, between(0.005, 0.01)), *rest]
    pitch, turns = between(77, 85), len(syllables) + 2  # semitones above 1 Hz
    score["f0"] = [Gesture(pitch + between(-3, 3), seconds / turns, 0.025) for _ in range(turns)]
    return score


def _gestures(
    spans: list[tuple[float, float, str | float | None]],
    rest: str | float | None,
    seconds: float,
    effort: float,
) -> list[Gesture]:
    """One tier from (start, stop, target): `rest` fills the gaps, and a later start cuts a span short."""
    gestures, moment = [], 0.0
    limits = [start for start, _, _ in spans[1:]] + [seconds]
    for (start, stop, target), limit in zip([*spans, (seconds, seconds, rest)], [*limits, seconds], strict=True):
        for until, value in ((min(start, seconds), rest), (min(stop, limit, seconds), target)):
            if until > moment:
                gestures.append(Gesture(value, until - moment, effort))
                moment = until
    return gestures
