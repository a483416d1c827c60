"""What a learner can get from a tutor, synthetic or human."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import lightning
from torch import Tensor
from torch.utils.data import DataLoader

from vocallearn.features import Ear
from vocallearn.features.hearing import Heard


class Examples(NamedTuple):
    articulation: Tensor  # (batch, time, 30)
    features: Tensor  # (batch, steps, the ear's features)


class Tutor(lightning.LightningDataModule, ABC):
    """Each epoch serves the goals on which the learner is scored. Its practice asks for the rest.

    A draw depends only on its number, so a resumed run practises on what an uninterrupted one would.
    """

    distinct_pairs: int = 1  # draws of `pairs` that show all there is

    @abstractmethod
    def goals(self, iteration: int) -> Any:
        """Sounds that the learner has not practised."""

    @abstractmethod
    def pairs(self, ear: Ear, draw: int) -> list[Examples]:
        """A few seconds of articulation with its sound as `ear` hears it, in batches of one length."""

    @abstractmethod
    def clips(self, draw: int) -> list[Heard]:
        """A few seconds of sound alone."""

    @property
    def iteration(self) -> int:
        return self.trainer.current_epoch if self.trainer else 0

    def train_dataloader(self) -> DataLoader[Any]:
        return one_batch(self.goals(self.iteration))


def one_batch(batch: Any) -> DataLoader[Any]:
    """A loader that serves `batch` whole; the layers split it into chunks themselves."""
    return DataLoader([batch], batch_size=None)  # type: ignore[arg-type]
