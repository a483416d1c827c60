"""A user's own utterances as a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from vocallearn.data.base import BaseCorpus, Take
from vocallearn.errors import InputError
from vocallearn.formats.text import files_under, numbered_lines, read_text
from vocallearn.phonetics.connected_speech import word_score
from vocallearn.resampling import resample_frames
from vocallearn.seeding import generator_for, uniform
from vocallearn.simulators import VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.vtl.utterance_files import SUFFIXES, read_utterance
from vocallearn.storage import fingerprint

_LONGEST = 10  # s
_TEMPO, _SEMITONES, _PRESSURE = 0.08, 1.5, 0.12  # by which variants differ, each way
_F0, _PR = PARAMETERS.index("F0"), PARAMETERS.index("PR")


class Vocabulary(BaseCorpus):
    """Named `(time, 30)` movements at 100 Hz, of any lengths. A variant has its own tempo, pitch and lung pressure."""

    def __init__(
        self, movements: Mapping[str, Tensor], seed: int | str = 0, tutor: VocalTractLab | None = None
    ) -> None:
        if len(movements) < 2:
            raise InputError(f"a corpus needs 2 utterances or more, and has {len(movements)}")
        super().__init__(list(movements), {"word": list(movements)}, seed, tutor)
        for name, each in movements.items():
            if not 0.1 <= (seconds := (len(each) - 1) / self.tutor.frame_rate) <= _LONGEST:
                raise InputError(f"{name}: lasts {seconds:g} s, and a corpus takes 0.1 to {_LONGEST} s")
        self.movements = [self.tutor.checked(each[None].float().cpu(), None)[0][0] for each in movements.values()]

    @classmethod
    def of_folder(cls, root: str | Path, seed: int | str = 0, tutor: VocalTractLab | None = None) -> Self:
        """Each gestural score, segment file, tract sequence and parameter table under `root`, named by its path."""
        tutor, paths = tutor or VocalTractLab(), files_under(Path(root), SUFFIXES)
        if not paths:
            raise InputError(f"{root}: no such folder, or it has no {', '.join(SUFFIXES)} files")
        return cls({path.relative_to(root).as_posix(): read_utterance(path, tutor) for path in paths}, seed, tutor)

    @classmethod
    def of_words(
        cls, words: Sequence[str] | str | Path, seed: int | str = 0, tutor: VocalTractLab | None = None
    ) -> Self:
        """Words as phones with spaces between, such as "m a m a"; or a file with one on each line."""
        if isinstance(words, str | Path):
            words = [line for _, line in numbered_lines(read_text(Path(words)), words)]
        tutor, spelt = (
            tutor or VocalTractLab(),
            [str(word).replace(",", " ").replace(";", " ").split() for word in words],
        )
        scores = {"".join(phones): word_score(phones) for phones in spelt}
        if len(scores) < len(spelt):
            raise InputError("a word is listed twice")
        return cls(dict(zip(scores, tutor.articulate(scores), strict=True)), seed, tutor)

    def key(self, take: Take) -> str:
        return fingerprint({"articulation": self.articulate([take])[0]})[:24]

    def articulate(self, takes: Sequence[Take]) -> list[Tensor]:
        variants = []
        for item, variant in takes:
            generator = generator_for(self.seed, self.names[item], variant)
            tempo, semitones, pressure = (uniform(-most, most, generator) for most in (_TEMPO, _SEMITONES, _PRESSURE))
            movement = resample_frames(self.movements[item], 1 + tempo, 1)
            movement[:, [_F0, _PR]] *= torch.tensor([2 ** (semitones / 12), 1 + pressure])
            variants.append(self.tutor.clip(movement))
        return variants
