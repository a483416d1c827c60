"""DataModules that deal the corpus out: supervised examples, and fresh goals to imitate."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from vocallearn.data.corpus import Corpus, Take, Utterances
from vocallearn.data.tutor import Examples, Tutor, one_batch
from vocallearn.distributed import own_share, wait_for_all
from vocallearn.errors import InputError
from vocallearn.features import Ear
from vocallearn.features.hearing import Heard, hear
from vocallearn.phonetics.phones import NO_CONSONANT
from vocallearn.seeding import generator_for

_DRAWN = 12  # syllables in a draw


class Goals(NamedTuple):
    """Sounds to imitate. Their articulation stays with the tutor; the labels are for scoring."""

    audio: Tensor  # (batch, samples)
    syllable: Tensor  # (batch,)
    trained: Tensor  # (batch,) whether the learner had examples of this syllable


class WholeCorpus(NamedTuple):
    articulation: Tensor  # (batch, time, 30), variant by variant
    features: Tensor  # (batch, time, 39)
    syllable: Tensor  # (batch,)
    calibration: Examples  # for the scalers: each phone, in a syllable that is not in the corpus


class Syllables(Tutor):
    """Examples to train on and one fresh variant of every syllable to validate on.

    Args:
        variants: the corpus's size, per syllable. Only the variants that a run uses are synthesised.
        examples: S, the supervised variants of each trained syllable.
        trained: "diagonal", each consonant and vowel once as in the paper; "rest", all others; or "all".
        seed: chooses the variants. None is used twice.
    """

    def __init__(
        self, corpus: Corpus, variants: int = 50, examples: int = 3, trained: str = "diagonal", seed: int = 0
    ) -> None:
        super().__init__()
        self.corpus, self.variants, self.examples_each = corpus, variants, examples
        diagonal = _diagonal(len(corpus.consonants), len(corpus.vowels))
        choices = {"diagonal": diagonal, "rest": ~diagonal, "all": torch.ones_like(diagonal)}
        if trained not in choices or not choices[trained].any() or not 0 <= examples <= variants:
            raise InputError(
                f"data needs 0 <= examples <= variants, and trained as one of {list(choices)} that leaves a "
                f"syllable; got {examples=}, {variants=}, {trained=}"
            )
        self.trained = choices[trained] & (examples > 0)
        self.distinct_pairs = 1 + 2 * int(self.trained.sum()) * examples // _DRAWN
        self._order = [
            torch.randperm(variants, generator=generator_for(seed, "variants", name)).tolist() for name in corpus.names
        ]

    def example_takes(self) -> list[Take]:
        trained = self.trained.nonzero()[:, 0].tolist()
        return [Take(index, variant) for index in trained for variant in self._order[index][: self.examples_each]]

    def goal_takes(self, iteration: int) -> list[Take]:
        """Variants that no example and no other iteration uses; new ones once the corpus has run out."""
        takes = []
        for index, order in enumerate(self._order):
            spare = order[self.examples_each :] + ([] if self.trained[index] else order[: self.examples_each])
            takes.append(Take(index, spare[iteration] if iteration < len(spare) else self.variants + iteration))
        return takes

    def examples(self) -> Examples | None:
        takes = self.example_takes()
        return Examples(*self.corpus.pairs(self._prepared(takes))) if takes else None

    def goals(self, iteration: int) -> Goals:
        utterances = self.corpus.load(self._prepared(self.goal_takes(iteration)))
        return Goals(utterances.audio, utterances.syllable, self.trained)

    def pairs(self, ear: Ear, draw: int) -> list[Examples]:
        if not (takes := self.example_takes()):
            raise InputError("this practice needs supervised examples; set data.examples to 1 or more")
        drawn, device = self._drawn(takes, draw), next((each.device for each in ear.buffers()), None)
        return [Examples(drawn.articulation, ear.at(drawn.audio.to(device), self.corpus.tutor.sample_rate))]

    def clips(self, draw: int) -> list[Heard]:
        """Among the goals that were just scored."""
        drawn = self._drawn(self.goal_takes(self.iteration), draw)
        return [hear(audio, self.corpus.tutor.sample_rate) for audio in drawn.audio]

    def _drawn(self, takes: list[Take], draw: int) -> Utterances:
        order = torch.randperm(len(takes), generator=generator_for("syllables", draw))
        return self.corpus.load([takes[index] for index in order[:_DRAWN]])

    def train_dataloader(self) -> DataLoader[Any]:
        if (examples := self.examples()) is None:
            raise InputError("supervised learning needs examples; set data.examples to 1 or more")
        return one_batch(examples)

    def val_dataloader(self) -> DataLoader[Any]:
        return one_batch(self.goals(0))

    def _prepared(self, takes: list[Take]) -> list[Take]:
        self.corpus.prepare(takes[own_share(len(takes))])
        wait_for_all()
        return takes


class TutorSyllables(Syllables):
    """For refinement: epoch i serves the goals of iteration i."""

    def train_dataloader(self) -> DataLoader[Any]:
        return one_batch(self.goals(self.iteration))


class AllSyllables(Syllables):
    """For cross-validation: every variant of every syllable, in the seed's order."""

    def train_dataloader(self) -> DataLoader[Any]:
        corpus = self.corpus
        if len(corpus.names) < 2 or "@" in corpus.vowels or NO_CONSONANT in corpus.consonants:
            raise InputError(
                f"cross-validation needs 2 syllables or more, and keeps '@' and '{NO_CONSONANT}' for its scalers"
            )
        takes = [Take(index, order[turn]) for turn in range(self.variants) for index, order in enumerate(self._order)]
        phones = (corpus.consonants, ["@"]), ([NO_CONSONANT], corpus.vowels)
        others = (Corpus(*each, corpus.seed, corpus.form, corpus.tutor) for each in phones)
        calibration = Examples(
            *map(torch.cat, zip(*(each.pairs(each.takes(range(3))) for each in others), strict=True))
        )
        syllable = torch.tensor([take.syllable for take in takes])
        return one_batch(WholeCorpus(*corpus.pairs(self._prepared(takes)), syllable, calibration))


def _diagonal(consonants: int, vowels: int) -> Tensor:
    steps = torch.arange(max(consonants, vowels))
    return torch.isin(torch.arange(consonants * vowels), steps % consonants * vowels + steps % vowels)
