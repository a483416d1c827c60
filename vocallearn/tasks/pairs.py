"""The one way in which a model learns from pairs of articulation and sound."""

import inspect
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from vocallearn.distributed import gathered, own_share, summed
from vocallearn.errors import InputError
from vocallearn.nn import EchoStateNetwork, Replay
from vocallearn.nn.descent import Sequences


class Pairs(NamedTuple):
    """Articulation and the features of its sound, `(..., batch, time, features)`, and the models to learn them."""

    articulation: Tensor
    features: Tensor
    lengths: Tensor | None = None  # (batch,) steps
    weights: Tensor | None = None  # (..., batch, 1)
    models: tuple[str, ...] = ("inverse", "forward")

    def own_share(self) -> "Pairs":
        """This process's part of pairs that all processes have."""
        own = own_share(self.features.shape[-3])
        lengths = None if self.lengths is None else self.lengths[own]
        weights = None if self.weights is None else self.weights[..., own, :]
        return Pairs(self.articulation[..., own, :, :], self.features[..., own, :, :], lengths, weights, self.models)


def is_ensemble(model: nn.Module) -> bool:
    return isinstance(model, EchoStateNetwork) and bool(model.reservoir.members)


class Update:
    """Collects sequences for one model, and then lets it learn them: by RLS, its own methods, or `replay`."""

    def __init__(self, name: str, model: Any, replay: Replay) -> None:
        self.name, self.model, self.replay = name, model, replay
        self.blocks: list[Sequences] = []
        self.moments = torch.zeros_like(model.readout.moments) if isinstance(model, EchoStateNetwork) else None

    def add(self, x: Tensor, y: Tensor, lengths: Tensor | None, weights: Tensor | None) -> None:
        if not is_ensemble(self.model):
            x, y, weights = x.flatten(0, -3), y.flatten(0, -3), None if weights is None else weights.flatten(0, -2)
        if self.moments is None:
            self.blocks.append(Sequences(x, y, lengths, weights))
        else:
            self.moments += self.model.moments_of(x, y, lengths, weights)

    def apply(self, first: bool, share: float | None, distributed: bool) -> None:
        if self.moments is not None:
            readout, moments = self.model.readout, summed(self.moments) if distributed else self.moments
            frames = moments[..., readout.in_features, readout.in_features].mean()
            if frames != 0:
                weight = 1 if share is None or not readout.frames.all() else share * readout.frames.mean() / frames
                readout.partial_fit_moments(moments * weight)
        elif blocks := gathered(self.blocks) if distributed else self.blocks:
            if hasattr(self.model, "fit"):
                for index, block in enumerate(blocks):
                    self._own_method("fit" if first and index == 0 else "partial_fit", block)
            else:
                self.replay(self.name, self.model, blocks)

    def _own_method(self, name: str, block: Sequences) -> None:
        if (method := getattr(self.model, name, None)) is None:
            raise InputError(f"{type(self.model).__name__} has `fit`, and needs `partial_fit` to go on learning")
        weighted = block.weights is not None and "weights" in inspect.signature(method).parameters
        method(*block[:3], **{"weights": block.weights} if weighted else {})
