"""Many networks as one batched computation."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from vocallearn.errors import InputError

Network = TypeVar("Network", bound=nn.Module)


def ensemble(networks: Sequence[Network]) -> Network:
    """One network of the same class that fits and runs all of `networks` together.

    They may differ in seed, spectral radius, input scale, leak, bias scale and ridge. The result takes
    `(batch, time, features)`, shared by all members, or `(members, batch, time, features)`, and returns the
    latter.
    """
    if len({_structure(network) for network in networks}) != 1:
        raise InputError(
            "an ensemble needs one or more networks that agree in sizes, direction, washout, intercept and forgetting"
        )
    return _with_buffers(networks[0], lambda name: torch.stack([each.get_buffer(name) for each in networks]))


def ensemble_member(networks: Network, index: int) -> Network:
    """A copy of one member of an ensemble, as a network of its own."""
    return _with_buffers(networks, lambda name: networks.get_buffer(name)[index].clone())


def _structure(network: nn.Module) -> tuple[tuple[str, float], ...]:
    settings = (item for module in network.modules() for item in vars(module).items())
    return tuple((name, value) for name, value in settings if isinstance(value, int | float))


def _with_buffers(template: Network, buffer: Callable[[str], Tensor]) -> Network:
    replacements = {id(old): buffer(name) for name, old in template.named_buffers()}
    return copy.deepcopy(template, memo=replacements)
