"""Nonsense words, each time in another voice."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from vocallearn.data.corpus import Corpus
from vocallearn.data.nonsense import nonsense_syllables, spoken_word
from vocallearn.data.phones import ALL_VOWELS, among
from vocallearn.data.syllables import Examples, Syllables
from vocallearn.data.voices.dice import Dice
from vocallearn.data.voices.habits import at_another_pace, find_plosives, with_habits
from vocallearn.data.voices.rooms import through_a_room
from vocallearn.data.voices.speakers import another_voice, other_edges, other_plosives
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.seeding import generator_for
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.tube import tube_for
from vocallearn.storage import Cache

_SECONDS, _FRAMES, _WORDS_PER_PART, _BATCH = 0.7, 72, 128, 32
_COMMON = "pbtdkg" * 3 + "_" * 5
_RECIPE = 2  # raise it when the words change, so that cached ones are not used
_PRESSURE = PARAMETERS.index("PR")


class Voices(NamedTuple):
    power: Tensor  # (batch, time, 40): what `hear` might leave of a person
    phones: Tensor  # (batch, time) indices into PHONES
    articulation: Tensor  # (batch, time, 30): how the learner would say the same


class VariedVoices(Syllables):
    """Trains on `parts` x 128 words in `copies` voices each, and validates on `corpus`."""

    def __init__(self, corpus: Corpus, parts: int = 20, copies: int = 3, seed: int = 0) -> None:
        super().__init__(corpus, examples=0, seed=seed)
        self.parts, self.copies, self.seed = parts, copies, seed

    def examples(self) -> Examples:
        total = self.parts * self.copies * _WORDS_PER_PART // _BATCH
        batches = tqdm(islice(self.voices(), total), "Making voices", total, unit="batch", delay=2)
        pairs = ((each.articulation, self.corpus.tutor.mfcc.from_mel(each.power)) for each in batches)
        return Examples(*map(torch.cat, zip(*pairs, strict=True)))

    def voices(self) -> Iterator[Voices]:
        """Endless batches. No voice comes twice."""
        voice, tube = self.corpus.tutor, tube_for(self.corpus.tutor)
        modal = voice.posture("a")
        for turn in count():
            articulation, phones = _words(voice, turn % self.parts, self.seed)
            dice = Dice(_BATCH, _FRAMES, generator_for(self.seed, "voices", turn))
            batches = zip(articulation.split(_BATCH), phones.split(_BATCH), strict=True)
            speakers = [_voices(*at_another_pace(*batch, dice), tube, modal, dice) for batch in batches]
            yield from (next(each) for _ in range(self.copies) for each in speakers)


def _words(voice: VocalTractLab, part: int, seed: int) -> tuple[Tensor, Tensor]:
    """`(128, 71, 30)` articulation and `(128, 71, 1)` phones of words of one or two syllables."""
    cache = Cache("words", {"recipe": _RECIPE, "speaker": voice.speaker.digest, "seed": seed})
    if (entry := cache.read(str(part))) is None:
        generator = generator_for(seed, "words", part)
        words = [
            spoken_word(nonsense_syllables(_SECONDS, generator, _COMMON), _SECONDS, generator)
            for _ in range(_WORDS_PER_PART)
        ]
        phones = torch.stack([word.phones() for word in words])
        scores = {f"word {index}": word.score() for index, word in enumerate(words)}
        entry = {"articulation": torch.stack(voice.articulate(scores, phones.shape[1])), "phones": phones}
        cache.write(str(part), entry)
    return entry["articulation"], entry["phones"][..., None]


def _voices(articulation: Tensor, phones: Tensor, tube: TubeTract, modal: Tensor, dice: Dice) -> Iterator[Voices]:
    """These words with one set of habits, in ever new voices. The tube is the costly part, and runs once."""
    spoken, vocalic = with_habits(articulation, phones, tube, dice), among(phones, ALL_VOWELS)
    plosives, folds = find_plosives(spoken, phones, tube), slice(TRACT_VALUES + 2, None)
    # The voice is ready at a release; `other_plosives` decides when it starts.
    spoken[..., folds] = torch.where((plosives.since < 8) & vocalic.roll(-2, 1), modal, spoken)[..., folds]
    envelopes, breath = tube.envelopes(spoken), (spoken[..., _PRESSURE, None] / 8000).clamp_max(1)
    while True:
        changed = other_plosives(another_voice(envelopes, dice), plosives, breath, dice)
        changed, audible = other_edges(changed, phones, vocalic, dice)
        answer = articulation.clone()
        answer[..., _PRESSURE] *= audible[..., 0]
        yield Voices(through_a_room(tube.acoustics.mel(changed), changed.f0, dice), (phones * audible)[..., 0], answer)
