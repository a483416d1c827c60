"""What a learner can get from a tutor, synthetic or human."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import lightning

from vocallearn.data.base import Examples
from vocallearn.errors import InputError
from vocallearn.features import Ear
from vocallearn.features.hearing import Heard


class OnDemand(lightning.LightningDataModule):
    """An epoch is one step, in which the task asks for what it needs next. So no flag of the Trainer matters.

    `contents` describes the user's files that the split follows from. A checkpoint is refused once they differ.
    """

    def __init__(self) -> None:
        super().__init__()
        self.contents: dict[str, Any] = {}

    def state_dict(self) -> dict[str, Any]:
        return self.contents

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if changed := sorted({name for name, _ in state_dict.items() ^ self.contents.items()}):
            raise InputError(
                f"{len(changed)} files were added, removed or changed since this run began, among them {changed[0]}. "
                "That would change what is held out; put the data back as it was, or start a new run"
            )

    def train_dataloader(self) -> Any:
        return _OneStep()


class _OneStep:
    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[int]:
        yield 0


class Tutor(OnDemand, ABC):
    """Goals to score a learner on, and material for its practice.

    A draw depends only on its number, so a resumed run practises on what an uninterrupted one would.
    """

    def __init__(self) -> None:
        super().__init__()
        self.distinct_pairs = 1  # draws of `pairs` that show all there is
        self.problems: list[str] = []  # what was left out, and why

    @abstractmethod
    def goals(self, iteration: int) -> Any:
        """Sounds that the learner has not practised."""

    @abstractmethod
    def pairs(self, ear: Ear, draw: int) -> list[Examples]:
        """A few seconds of articulation with its sound as `ear` hears it, in batches of one length."""

    @abstractmethod
    def clips(self, draw: int, iteration: int = 0) -> list[Heard]:
        """A few seconds of sound alone, to practise on after the goals of `iteration`."""
