"""Lightning for tasks that update their models themselves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import lightning
import torch
from torch import Tensor, nn

from vocallearn.checkpoint import CHECKPOINT_VERSION
from vocallearn.data.tutor import OnDemand
from vocallearn.errors import InputError
from vocallearn.evaluation.scorer import Scorer
from vocallearn.features import Ear
from vocallearn.simulators import Synthesizer
from vocallearn.simulators.vtl.pool import stop_workers


class Task(lightning.LightningModule, ABC):
    """An epoch is one `advance`, whose scores are logged. Training stops once the task has had its `epochs`.

    A checkpoint holds what was learnt and the `history` of scores, but no simulator, ear or listener.
    """

    data_class: ClassVar[type[OnDemand]]

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = self.strict_loading = False
        self.history: list[Any] = []
        self.anchor = nn.Parameter(torch.zeros(()))  # DDP refuses a module that has nothing to train

    @abstractmethod
    def epochs(self, data: Any) -> int | None:
        """How many it needs; None is as many as the Trainer gives."""

    @abstractmethod
    def advance(self) -> Mapping[str, float]:
        """Do the next epoch's work, and return its scores."""

    @abstractmethod
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`, after `Trainer.fit`."""

    def utterances(self) -> Iterable[dict[str, Any]]:
        """The rows of `utterances.csv`."""
        return ()

    def sounds(self) -> dict[str, dict[str, Tensor]]:
        """What is worth hearing, by stage and name, at 44.1 kHz."""
        return {}

    def stored(self) -> dict[str, Any]:
        """What a checkpoint holds beside the state and the history."""
        return {}

    @property
    def data(self) -> Any:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def completed(self) -> int:
        """Epochs so far, under any Trainer."""
        return len(self.history)

    def setup(self, stage: str) -> None:
        if not isinstance(self.data, self.data_class):
            raise InputError(f"{type(self).__name__} needs a {self.data_class.__name__} as the Trainer's DataModule")

    @torch.no_grad()
    def training_step(self, _: Any) -> None:
        if self.completed != self.epochs(self.data):
            scores = {**self.advance(), "step": float(self.completed)}
            self.log_dict(scores, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
            self.optimizers().step()  # type: ignore[union-attr]  # ModelCheckpoint waits for Lightning to count one
        self.trainer.should_stop |= self.completed == self.epochs(self.data)

    def log_at(self, scores: Mapping[str, float], step: int) -> None:
        """Log what belongs to no epoch's end."""
        for logger in self.loggers:
            logger.log_metrics(dict(scores), step)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([self.anchor])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        modules = self.named_modules(remove_duplicate=False)
        rebuilt = tuple(f"{name}." for name, module in modules if isinstance(module, Synthesizer | Ear | Scorer))
        state = {name: value for name, value in checkpoint["state_dict"].items() if not name.startswith(rebuilt)}
        checkpoint.update(state_dict=state, history=self.history, format_version=CHECKPOINT_VERSION, **self.stored())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def teardown(self, stage: str) -> None:
        if self.trainer.world_size > 1:
            stop_workers()  # a spawned process would wait for them at its end
