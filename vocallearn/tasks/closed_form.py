"""Lightning for learning that needs no optimiser."""

import lightning
from lightning.pytorch.strategies import DDPStrategy


class ClosedFormTask(lightning.LightningModule):
    """A task whose `training_step` updates the model itself."""

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False

    def configure_optimizers(self) -> None:
        return None


class ClosedFormDDP(DDPStrategy):
    """DDP's processes without its gradient wrapper, which rejects a module with nothing to train."""

    def configure_ddp(self) -> None:
        """The tasks sum their readouts' statistics over the processes themselves."""
