"""Sharing work among the processes of a distributed run. With one process these change nothing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist


def own_share(items: int) -> slice:
    """This process's stretch of `items`. It may be empty."""
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    return slice(items * rank // world, items * (rank + 1) // world)


def own_draws(step: int, count: int) -> range:
    """The numbers of this process's `count` draws in a step. No other step or process has them."""
    rank, world = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    first = (step * world + rank) * count
    return range(first, first + count)


def shared_out(function: Callable[..., Tensor], *batches: Tensor) -> Tensor:
    """`function(*batches)`, with each process computing its share and all receiving the whole."""
    if not dist.is_initialized():
        return function(*batches)
    own = [batch[own_share(len(batch))] for batch in batches]
    parts: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(parts, function(*own).cpu() if len(own[0]) else None)
    return torch.cat([part for part in parts if part is not None]).to(batches[0].device)


def summed(tensor: Tensor) -> Tensor:
    """Add `tensor` up over all processes, in place."""
    if dist.is_initialized():
        dist.all_reduce(tensor)
    return tensor


def wait_for_all() -> None:
    if dist.is_initialized():
        dist.barrier()
