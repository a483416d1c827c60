"""Gestural scores for the tutor's /aCV/ syllables (Philippsen et al. 2014, section II-A)."""

import torch

from vocallearn.formats.gestural_score import Gesture, Score
from vocallearn.phonetics.phones import CONSONANT_GESTURES
from vocallearn.seeding import uniform

DURATION = 0.5  # s
_BREATH_ON, _BREATH_OFF = 0.03, 0.41  # s; the lung pressure follows some 40 ms later


def syllable_score(consonant: str, vowel: str, generator: torch.Generator) -> Score:
    """One variant of /aCV/, with its own durations, effort, lung pressure and f0."""

    def around(centre: float, spread: float) -> float:
        return centre + spread * uniform(-1, 1, generator)

    phone = CONSONANT_GESTURES[consonant]
    onset = around(0.13, 0.012)
    hold = phone.duration * around(1, 0.08)
    effort = around(0.012, 0.0012)  # the time constant: less is faster
    pitch = around(80, 1.5)  # semitones above 1 Hz
    middle = onset + hold / 2
    glottis_on, glottis_off = onset + phone.glottis_on, onset + hold + phone.glottis_off

    def during(start: float, stop: float, target: str | float | None, rest: str | float | None) -> list[Gesture]:
        spans = ((rest, start), (target, stop - start), (rest, DURATION - stop))
        return [Gesture(value, duration, effort) for value, duration in spans]

    return {
        "vowel": [Gesture("a", middle, effort), Gesture(vowel, DURATION - middle, effort)],
        phone.tier: during(onset, onset + hold, phone.shape, None),
        "velic": during(onset, onset + hold, 0.5, -0.1) if phone.nasal else [],
        "glottal-shape": during(glottis_on, glottis_off, phone.glottis, "modal"),
        "f0": [
            Gesture(pitch, 0.01, 0.03),
            Gesture(pitch + around(3, 1), 0.3, 0.03),
            Gesture(pitch + around(-2, 1), DURATION - 0.31, 0.03),
        ],
        "lung-pressure": [
            Gesture(0.0, _BREATH_ON),
            Gesture(around(8000, 1000), _BREATH_OFF - _BREATH_ON, 0.005),
            Gesture(0.0, DURATION - _BREATH_OFF),
        ],
    }
