"""Lightning for the networks that learn by gradient descent."""

from typing import Any

import lightning
import torch
from torch import nn


class DescentTask(lightning.LightningModule):
    """AdamW with one cycle of the learning rate, and clipped gradients."""

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)

    def one_cycle(self, groups: list[dict[str, Any]], weight_decay: float) -> Any:
        """Train these groups of parameters alone, each with its peak learning rate."""
        self.requires_grad_(False)
        for parameter in (parameter for group in groups for parameter in group["params"]):
            parameter.requires_grad_(True)
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        peaks, steps = [group["lr"] for group in groups], int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, peaks, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]
