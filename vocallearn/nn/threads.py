"""Sharing independent work among the processor's cores."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import threadpoolctl
import torch
from torch import Tensor

Job = TypeVar("Job")
_libraries = functools.cache(threadpoolctl.ThreadpoolController)


def in_threads(function: Callable[[Job], Tensor], jobs: Sequence[Job], device: torch.device) -> Iterator[Tensor]:
    """`map`, without gradients. On a CPU the jobs run side by side, on as many threads as torch may use.

    torch and numpy have threads of their own, which spin after each operation and so slow each other down by half.
    Meanwhile, each gets only the thread that calls it.
    """
    count = min(torch.get_num_threads(), len(jobs)) if device.type == "cpu" else 1
    with _libraries().limit(limits=1, user_api="blas" if count < 2 else None):
        if count < 2:
            yield from map(torch.no_grad()(function), jobs)
        else:
            with ThreadPoolExecutor(count, initializer=_run_alone) as threads:
                yield from threads.map(torch.no_grad()(function), jobs)


def _run_alone() -> None:
    torch.get_num_threads()  # torch sets a new thread's limit on first use, which would undo ours
    _libraries().limit(limits=1, user_api="openmp")
