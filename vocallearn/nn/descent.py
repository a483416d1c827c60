"""Gradient descent: the loop, and with it `fit` and `partial_fit` for a module that has neither."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from vocallearn.distributed import average_gradients
from vocallearn.errors import InputError
from vocallearn.padding import frame_mask, pad
from vocallearn.seeding import generator_for, seeded

_WARM_UP = 0.05  # of the steps


class Sequences(NamedTuple):
    """Inputs and targets, `(batch, time, features)`, with optional lengths and `(batch, 1)` weights."""

    x: Tensor
    y: Tensor
    lengths: Tensor | None = None
    weights: Tensor | None = None


@torch.enable_grad()
def descend(groups: list[dict[str, Any]], loss: Callable[[int], Tensor], steps: int, distributed: bool = False) -> None:
    """Minimise `loss(step)` by AdamW on groups of parameters, with clipped gradients and one cycle of each `lr`.

    If `distributed`, the loss is the mean of all processes' own.
    """
    optimizer, peaks = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), [group["lr"] for group in groups]
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    for step in range(steps):
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * learning_rate_share(step, steps, _WARM_UP)
        loss(step).backward(inputs=parameters)
        if distributed:
            average_gradients(parameters)
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()


def learning_rate_share(step: int, steps: int, warm_up: float) -> float:
    """Rises over the share `warm_up` of the steps, and falls linearly to 0."""
    return min((step + 1) / -(-warm_up * steps // 1), 1 - step / steps)


class Replay(nn.Module):
    """Experience replay: each update descends the squared error on all sequences so far, as RLS minimises it.

    Args:
        steps: in each update, on `batch_size` sequences that are drawn by their weights.
        forgetting: multiplies the weights of the earlier sequences at each update.
    """

    def __init__(
        self,
        steps: int = 400,
        learning_rate: float = 1e-2,
        batch_size: int = 16,
        weight_decay: float = 0.05,
        forgetting: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if min(steps, batch_size) < 1 or not (learning_rate > 0 and weight_decay >= 0 and 0 < forgetting <= 1):
            raise InputError(
                "descent needs steps and batch_size >= 1, learning_rate > 0, weight_decay >= 0 and forgetting in (0, 1]"
            )
        self.settings: dict[str, Any] = {"steps": steps, "learning_rate": learning_rate, "batch_size": batch_size}
        self.settings |= {"weight_decay": weight_decay, "forgetting": forgetting, "seed": seed}
        self.memory: dict[str, list[tuple[Tensor, Tensor, float]]] = {}  # by model: input, target and weight

    def forward(self, name: str, model: nn.Module, blocks: Sequence[Sequences]) -> None:
        settings, parameters = self.settings, [each for each in model.parameters() if each.requires_grad]
        if not parameters:
            raise InputError(f"{type(model).__name__} has neither `fit` nor a parameter to learn")
        memory = [(x, y, weight * settings["forgetting"]) for x, y, weight in self.memory.get(name, [])]
        for x, y, lengths, weights in blocks:
            for index, end in enumerate([None] * len(x) if lengths is None else lengths.tolist()):
                own = [each[index, :end].detach().cpu().clone() for each in (x, y)]
                memory.append((own[0], own[1], 1.0 if weights is None else weights[index].item()))
        self.memory = self.memory | {name: memory}
        generator = generator_for(settings["seed"], name, len(memory))
        chances = torch.tensor([weight * len(x) for x, _, weight in memory])

        def loss(step: int) -> Tensor:
            drawn = chances.multinomial(settings["batch_size"], True, generator=generator).tolist()
            (x, lengths), (y, _) = (pad([memory[i][part].to(parameters[0].device) for i in drawn]) for part in (0, 1))
            errors = (model(x, None if (lengths == x.shape[1]).all() else lengths) - y).square().mean(-1)
            return (errors.where(frame_mask(lengths, x.shape[1]), 0).sum(1) / lengths).mean()

        model.train()
        with seeded(generator):
            group = {"params": parameters, "lr": settings["learning_rate"], "weight_decay": settings["weight_decay"]}
            descend([group], loss, settings["steps"])
        model.eval()

    def get_extra_state(self) -> Any:
        return self.memory

    def set_extra_state(self, state: Any) -> None:
        self.memory = state
