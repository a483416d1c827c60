"""The tutor's syllables, synthesised when first asked for and then cached."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from vocallearn.errors import InputError
from vocallearn.formats.gestural_score import Score, format_score
from vocallearn.phonetics.nonsense import spoken_word
from vocallearn.phonetics.phones import CONSONANT_GESTURES, CONSONANTS, VOWELS
from vocallearn.phonetics.syllable_score import DURATION, syllable_score
from vocallearn.seeding import generator_for
from vocallearn.simulators import VocalTractLab
from vocallearn.storage import Cache, text_key

_SECONDS = {"aCV": DURATION, "CV": 0.7}
_BATCH = 64  # utterances synthesised between two writes to the cache


class Take(NamedTuple):
    """One utterance of the corpus: a variant of the syllable at this index."""

    syllable: int
    variant: int


@dataclass
class Utterances:
    syllable: Tensor  # (batch,) indices into the corpus's syllables
    audio: Tensor  # (batch, samples)
    articulation: Tensor  # (batch, time, 30)


class Corpus:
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
        self.seed, self.tutor = seed, tutor or VocalTractLab()
        _check_phones("consonants", self.consonants, list(CONSONANT_GESTURES))
        _check_phones("vowels", self.vowels, sorted(s for s in self.tutor.speaker.tract_shapes if "-" not in s))
        self.syllables = list(product(self.consonants, self.vowels))
        self.names = [form.removesuffix("CV") + consonant + vowel for consonant, vowel in self.syllables]
        self.labels = torch.cartesian_prod(torch.arange(len(self.consonants)), torch.arange(len(self.vowels)))
        self.frames = round(_SECONDS[form] * self.tutor.frame_rate) + 1

    def takes(self, variants: Sequence[int]) -> list[Take]:
        """These variants of every syllable, variant by variant."""
        return [Take(syllable, variant) for variant in variants for syllable in range(len(self.syllables))]

    def score(self, take: Take) -> Score:
        consonant, vowel = self.syllables[take.syllable]
        generator = generator_for(self.seed, consonant, vowel, take.variant)
        if self.form == "CV":
            return spoken_word([(consonant, vowel)], _SECONDS["CV"], generator).score()
        return syllable_score(consonant, vowel, generator)

    def prepare(self, takes: Sequence[Take]) -> None:
        """Synthesise those of `takes` that the cache lacks."""
        missing = [take for take in dict.fromkeys(takes) if self._read(take) is None]
        with tqdm(total=len(missing), desc="Synthesising the tutor", unit="syllable", disable=not missing) as bar:
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                scores = {f"/{self.names[t.syllable]}/, variant {t.variant}": self.score(t) for t in batch}
                articulation = torch.stack(self.tutor.articulate(scores, self.frames))
                for take, frames, audio in zip(batch, articulation, self.tutor(articulation), strict=True):
                    self._cache.write(self._key(take), {"articulation": frames, "audio": audio})
                bar.update(len(batch))

    def load(self, takes: Sequence[Take]) -> Utterances:
        entries = [self._read(take) for take in takes]
        if None in entries:
            self.prepare(takes)
            return self.load(takes)
        audio, articulation = (torch.stack([e[key] for e in entries if e]) for key in ("audio", "articulation"))
        return Utterances(torch.tensor([take.syllable for take in takes]), audio, articulation)

    def pairs(self, takes: Sequence[Take]) -> tuple[Tensor, Tensor]:
        """`(batch, time, 30)` articulation and `(batch, time, 39)` features, without holding all the audio."""
        self.prepare(takes)
        batches = (self.load(takes[start : start + _BATCH]) for start in range(0, len(takes), _BATCH))
        articulation, features = zip(*((b.articulation, self.tutor.mfcc(b.audio)) for b in batches), strict=True)
        return torch.cat(articulation), torch.cat(features)

    def with_seed(self, seed: int | str) -> "Corpus":
        """Other variants of the same syllables."""
        other = copy.copy(self)
        other.seed = seed
        return other

    @property
    def _cache(self) -> Cache:
        return Cache("syllables", {"speaker": self.tutor.speaker.digest, "frame_rate": self.tutor.frame_rate})

    def _key(self, take: Take) -> str:
        """The score is the key, so that no change to a setting or to the scores can meet a stale entry."""
        return text_key(format_score(self.score(take)))

    def _read(self, take: Take) -> dict[str, Tensor] | None:
        return self._cache.read(self._key(take))


def _check_phones(kind: str, phones: list[str], known: list[str]) -> None:
    if not phones or len(set(phones)) != len(phones) or not set(phones) <= set(known):
        raise InputError(f"{kind} must be distinct and among [{' '.join(known)}], got [{' '.join(phones)}]")
