"""NumPy arrays in place of tensors."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

Method = TypeVar("Method", bound=Callable[..., Any])


def takes_arrays(method: Method) -> Method:
    """Lets a module's method take arrays. If its first argument is one, so are the tensors that it returns."""

    @functools.wraps(method)
    def converting(module: nn.Module, *arguments: Any, **keywords: Any) -> Any:
        def tensor(value: Any) -> Any:
            array = isinstance(value, np.ndarray)
            return torch.from_numpy(value.copy()).to(next(module.buffers()).device) if array else value

        result = method(module, *map(tensor, arguments), **{name: tensor(each) for name, each in keywords.items()})
        return _as_arrays(result) if isinstance([*arguments, *keywords.values()][0], np.ndarray) else result

    return converting  # type: ignore[return-value]


def _as_arrays(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_as_arrays, result))
    return result.numpy(force=True) if isinstance(result, Tensor) else result
