"""Random words, with timing that spans the habits of many languages."""

from collections.abc import Sequence
from functools import partial

import torch

from vocallearn.phonetics.phones import ALL_VOWELS, CONSONANT_GESTURES, VOWELS
from vocallearn.phonetics.word import Syllable, Word
from vocallearn.seeding import choose, uniform


def nonsense_syllables(seconds: float, generator: torch.Generator, common: str = "pbtdkg") -> list[tuple[str, str]]:
    """Consonant-vowel pairs that fit into `seconds`; the `common` consonants and plain vowels come most often."""
    consonants, vowels = [*CONSONANT_GESTURES, *common], ALL_VOWELS + VOWELS + tuple("aeiou")
    count = choose(range(1, max(1, round(seconds / 0.28)) + 1), generator)
    return [(choose(consonants, generator), choose(vowels, generator)) for _ in range(count)]


def spoken_word(pairs: Sequence[tuple[str, str]], seconds: float, generator: torch.Generator) -> Word:
    """One way to say these consonant-vowel pairs after a short silence.

    Voiceless plosives range from unaspirated to aspirated, and voiced ones from briefly to fully voiced.
    """
    between = partial(uniform, generator=generator)
    effort, start, syllables = between(0.0105, 0.014), between(0.01, 0.1), []
    for index, (consonant, vowel) in enumerate(pairs):
        phone, left = CONSONANT_GESTURES[consonant], len(pairs) - index
        release = start + phone.duration * (between(0.85, 1.2) if index else between(0.5, 1.3))
        lag = between(-0.05, 0.01) if phone.glottis == "voiceless-plosive" else 0
        leak = between(-0.05, 0.05) if phone.glottis == "voiced-plosive" else 0
        share = (seconds - 0.1 - release) / left - 0.1 * (left > 1)
        end = release + max(0.05, min(0.35, share) * between(0.5, 1))
        syllables.append(Syllable(consonant, vowel, start, release, end, lag, leak))
        start = end
    pressure, attack, pitch = between(6500, 10_000), between(0.005, 0.01), between(77, 85)
    return Word(syllables, seconds, effort, pressure, attack, [pitch + between(-3, 3) for _ in range(len(pairs) + 2)])
