"""Lightning for learning that needs no optimiser."""

from typing import Any

import lightning
from lightning.pytorch.strategies import DDPStrategy


class ClosedFormTask(lightning.LightningModule):
    """A task whose `training_step` updates the model itself."""

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False

    def configure_optimizers(self) -> None:
        return None

    def on_train_batch_end(self, *_: Any) -> None:
        """Step Lightning's stand-in optimiser: it saves a checkpoint only when `global_step` has moved."""
        self.optimizers().step()  # type: ignore[union-attr]


class ClosedFormDDP(DDPStrategy):
    """DDP's processes without its gradient wrapper, which rejects a module with nothing to train."""

    def configure_ddp(self) -> None:
        """The tasks sum their readouts' statistics over the processes themselves."""
