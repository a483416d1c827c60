"""A folder of a user's audio as the tutor."""

from pathlib import Path
from typing import Any

import lightning
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from vocallearn.data.syllables import one_batch
from vocallearn.errors import InputError
from vocallearn.features.hearing import Heard, hear
from vocallearn.formats.audio import SUFFIXES, read_audio
from vocallearn.formats.text import files_under
from vocallearn.seeding import generator_for

_RATE = 44_100
_MOST_HELD_OUT, _SCORED_FRAMES = 16, 1000  # files, and of each; VocalTractLab speaks them in every iteration


class Recordings(lightning.LightningDataModule):
    """Whole files are held out for scoring. Each epoch serves them, and a draw of `pieces` from the others.

    A file that cannot be read is listed in `problems`.
    """

    def __init__(self, root: str | Path, held_out: float = 0.2, pieces: int = 64, seed: int = 0) -> None:
        super().__init__()
        self.problems: list[str] = []
        self.heard: dict[Path, Heard] = {}
        for path in files_under(Path(root), SUFFIXES):
            try:
                self.heard[path] = hear(self.audio(path), _RATE)
            except InputError as error:
                self.problems.append(str(error))
        if len(self.heard) < 2:
            raise InputError(
                "; ".join([f"{root}: needs 2 recordings or more, one of them to hold out", *self.problems[:5]])
            )
        paths = [
            list(self.heard)[index] for index in torch.randperm(len(self.heard), generator=generator_for(seed, "files"))
        ]
        count = min(max(1, round(held_out * len(paths))), _MOST_HELD_OUT, len(paths) - 1)
        self.held_out = sorted(paths[:count])
        self.practised = [piece for path in paths[count:] for piece in self.heard[path].pieces()]
        self.pieces, self.seed = pieces, seed

    def audio(self, path: Path) -> Tensor:
        return read_audio(path, _RATE)

    def train_dataloader(self) -> DataLoader[Any]:
        generator = generator_for(self.seed, "pieces", self.trainer.current_epoch if self.trainer else 0)
        drawn = torch.randperm(len(self.practised), generator=generator)[: self.pieces]
        return one_batch(
            {
                "held_out": [self.heard[path].pieces(_SCORED_FRAMES)[0] for path in self.held_out],
                "practised": [self.practised[i] for i in drawn],
            }
        )
