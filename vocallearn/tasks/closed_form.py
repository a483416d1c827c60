"""Lightning for learning that needs no optimiser."""

from typing import Any

import lightning
from lightning.pytorch.strategies import DDPStrategy

from vocallearn.evaluation.scorer import Scorer
from vocallearn.features import Ear
from vocallearn.simulators import Simulator
from vocallearn.simulators.vtl.pool import stop_workers


class ClosedFormTask(lightning.LightningModule):
    """A task whose `training_step` updates the model itself.

    A checkpoint holds what was learnt and the `history` of scores, but no simulator, ear or listener: the
    config builds those again.
    """

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = self.strict_loading = False
        self.history: list[Any] = []

    def configure_optimizers(self) -> None:
        return None

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        modules = self.named_modules(remove_duplicate=False)
        rebuilt = tuple(f"{name}." for name, module in modules if isinstance(module, Simulator | Ear | Scorer))
        state = {name: value for name, value in checkpoint["state_dict"].items() if not name.startswith(rebuilt)}
        checkpoint.update(state_dict=state, history=self.history, **self.structures())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]

    def structures(self) -> dict[str, Any]:
        """For each part that users load by itself, what it takes to build it."""
        return {}


class ClosedFormDDP(DDPStrategy):
    """DDP's processes without its gradient wrapper, which rejects a module with nothing to train."""

    def configure_ddp(self) -> None:
        """The tasks sum their readouts' statistics over the processes themselves."""

    def teardown(self) -> None:
        """A spawned process would wait at its end for the simulator's idle workers."""
        stop_workers()
        super().teardown()
