"""A ladder network's transfer functions as one fused operation, and its adjoint as another.

From the glottis (p = 1, U = 0), each stage is a shunt admittance and then a series impedance:

    U += Y p,   p += Z U,   and at the end   D = p + Z_radiation U.

By reciprocity the flow at the lips is 1 / D for a unit flow at the glottis, and U_i / D for a unit pressure source
after stage i, so one pass serves all sources. A second wave starts at the nasal branch, with the flow that leaves the
nostrils for a unit pressure there. It ends as D_2, and lips and nose together radiate (1 + D_2) / D.

The gradient is the same pass in reverse, of adjoint waves p' and U': dL/dY = U' p and dL/dZ = p' U.
"""

import functools
import warnings
from typing import Any

import torch
from torch import Tensor


@torch.library.custom_op("vocallearn::ladder", mutates_args=())
def ladder(coefficients: Tensor, lumped: Tensor, bases: Tensor, places: list[int]) -> Tensor:
    """`(frames, 3, frequencies)` squared magnitudes, for sources at the glottis, the constriction and the lips.

    Args:
        coefficients: `(frames, stages, 6)`: two of Y, three of Z, and the share of the constriction's source.
        lumped: `(frames, 5, frequencies)` complex reciprocals: of the admittances of glottis, fossae and nose,
            of the nostrils' flow, and of Z_radiation.
        bases: `(5, frequencies)` complex functions that the coefficients of Y and Z multiply.
        places: the stages of those three admittances; the nose is not before the others.
    """
    return _kernels(bases.device).forward(coefficients, lumped, bases, places)


@torch.library.custom_op("vocallearn::ladder_adjoint", mutates_args=())
def _adjoint(
    coefficients: Tensor, lumped: Tensor, bases: Tensor, places: list[int], grad: Tensor, fitting: bool
) -> list[Tensor]:
    """The gradients of the first two arguments, and if `fitting` of the third."""
    return _kernels(bases.device).backward(coefficients, lumped, bases, places, grad, fitting)


def _keep(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.places = inputs[3]


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return (*_adjoint(*ctx.saved_tensors, ctx.places, grad, ctx.needs_input_grad[2]), None, None)[:4]


ladder.register_autograd(_backward, setup_context=_keep)


@functools.cache
def _kernels(device: torch.device) -> Any:
    """Triton is absent on Windows, and needs a C compiler; without it the CPU does this part."""
    if device.type == "cuda":
        try:
            from vocallearn.simulators.tube import ladder_cuda

            lumped = torch.ones(1, 5, 1, dtype=torch.complex64, device=device)
            ladder_cuda.forward(torch.zeros(1, 2, 6, device=device), lumped, lumped[0], [0, 1, 1])
            return ladder_cuda
        except Exception as error:
            warnings.warn(f"the tube's waveguide runs on the CPU, since Triton does not run: {error}", stacklevel=2)
    from vocallearn.simulators.tube import ladder_cpu

    return ladder_cpu
