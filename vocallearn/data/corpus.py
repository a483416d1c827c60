"""The tutor's syllables."""

from collections.abc import Sequence
from itertools import product

from torch import Tensor

from vocallearn.data.base import BaseCorpus, Take
from vocallearn.errors import InputError
from vocallearn.formats.gestural_score import Score, format_score
from vocallearn.phonetics.nonsense import spoken_word
from vocallearn.phonetics.phones import CONSONANT_GESTURES, CONSONANTS, VOWELS
from vocallearn.phonetics.syllable_score import DURATION, syllable_score
from vocallearn.seeding import generator_for
from vocallearn.simulators import VocalTractLab
from vocallearn.storage import text_key

_SECONDS = {"aCV": DURATION, "CV": 0.7}


class Corpus(BaseCorpus):
    """Any number of variants of each syllable, spoken by VocalTractLab.

    `form` is "aCV", the paper's 500 ms utterances, or "CV": 700 ms with freer timing and silence around.

    An utterance depends only on its syllable, its variant's number and `seed`. The syllables are in the
    order of `product(consonants, vowels)`.
    """

    def __init__(
        self,
        consonants: Sequence[str] = CONSONANTS,
        vowels: Sequence[str] = VOWELS,
        seed: int | str = 0,
        form: str = "aCV",
        tutor: VocalTractLab | None = None,
    ) -> None:
        if form not in _SECONDS:
            raise InputError(f"form must be one of {list(_SECONDS)}, got '{form}'")
        self.form = form
        self.consonants, self.vowels = [str(each) for each in consonants], [str(each) for each in vowels]
        self.syllables = list(product(self.consonants, self.vowels))
        tutor = tutor or VocalTractLab()
        _check_phones("consonants", self.consonants, list(CONSONANT_GESTURES))
        _check_phones(
            "vowels", self.vowels, sorted(s for s in tutor.speaker.tract_shapes if "(" not in s and "-" not in s)
        )
        names = [form.removesuffix("CV") + consonant + vowel for consonant, vowel in self.syllables]
        super().__init__(names, {"consonant": self.consonants, "vowel": self.vowels}, seed, tutor)
        self.frames = round(_SECONDS[form] * tutor.frame_rate) + 1

    def score(self, take: Take) -> Score:
        consonant, vowel = self.syllables[take.item]
        generator = generator_for(self.seed, consonant, vowel, take.variant)
        if self.form == "CV":
            return spoken_word([(consonant, vowel)], _SECONDS["CV"], generator).score()
        return syllable_score(consonant, vowel, generator)

    def key(self, take: Take) -> str:
        return text_key(format_score(self.score(take)))

    def articulate(self, takes: Sequence[Take]) -> list[Tensor]:
        scores = {f"take {index}, /{self.names[take.item]}/": self.score(take) for index, take in enumerate(takes)}
        return self.tutor.articulate(scores, self.frames)

    def pairs(self, takes: Sequence[Take]) -> tuple[Tensor, Tensor]:
        """`(batch, time, 30)` articulation and `(batch, time, 39)` MFCCs."""
        return self.examples(takes)[:2]


def _check_phones(kind: str, phones: list[str], known: list[str]) -> None:
    if not phones or len(set(phones)) != len(phones) or not set(phones) <= set(known):
        raise InputError(f"{kind} must be distinct and among [{' '.join(known)}], got [{' '.join(phones)}]")
