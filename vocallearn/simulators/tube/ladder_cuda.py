"""The kernels of `ladder` for a GPU, in Triton. That module has the equations and shapes.

A thread carries one frequency of one frame through all stages. A complex value is a pair, (real, imaginary),
in float64, since closures amplify the waves so much that float32 would overflow. Annotations are quoted, because
Triton would evaluate them.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_LANES = tl.constexpr(32)  # frequencies in a program: one warp


@triton.jit
def _load(array: "Any", row: "Any", at: "Any") -> "Any":
    """From `(rows, frequencies, 2)`. `at` is the lanes' frequencies, and how many there are in all."""
    place, real = array + 2 * (row * at[1] + at[0]), at[0] < at[1]
    return tl.load(place, real, 1).to(tl.float64), tl.load(place + 1, real, 0).to(tl.float64)


@triton.jit
def _store(array: "Any", row: "Any", at: "Any", z: "Any") -> None:
    place, real = array + 2 * (row * at[1] + at[0]), at[0] < at[1]
    tl.store(place, z[0], real)
    tl.store(place + 1, z[1], real)


@triton.jit
def _times(a: "Any", b: "Any") -> "Any":
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@triton.jit
def _plus(z: "Any", a: "Any", b: "Any") -> "Any":
    """z + a b."""
    product = _times(a, b)
    return z[0] + product[0], z[1] + product[1]


@triton.jit
def _plus_real(z: "Any", x: "Any", a: "Any") -> "Any":
    """z + x a, for a real x."""
    return z[0] + x * a[0], z[1] + x * a[1]


@triton.jit
def _conjugate(x: "Any", z: "Any") -> "Any":
    """Of x z, for a real x."""
    return x * z[0], -x * z[1]


@triton.jit
def _power(z: "Any") -> "Any":
    return z[0] * z[0] + z[1] * z[1]


@triton.jit
def _five(array: "Any", first: "Any", at: "Any") -> "Any":
    a, b, c = _load(array, first, at), _load(array, first + 1, at), _load(array, first + 2, at)
    return a, b, c, _load(array, first + 3, at), _load(array, first + 4, at)


@triton.jit
def _reciprocal(z: "Any") -> "Any":
    return _conjugate(1 / _power(z), z)


@triton.jit
def _through_reciprocal(derivative: "Any", element: "Any") -> "Any":
    return _conjugate(-1.0, _times(derivative, _times(element, element)))


@triton.jit
def _elements(c: "Any", basis: "Any", own: "Any", places: "Any", stage: "Any", zero: "Any") -> "Any":
    """Y with its side branches, and Z."""
    y, z = zero, zero
    for index in tl.static_range(2):
        y = _plus_real(y, tl.load(c + index).to(tl.float64), basis[index])
    for index in tl.static_range(3):
        y = _plus_real(y, tl.where(stage == places[index], 1.0, 0.0), own[index])
        z = _plus_real(z, tl.load(c + 2 + index).to(tl.float64), basis[2 + index])
    return y, z


@triton.jit(do_not_specialize=["stages", "frequencies", "glottis", "fossae", "nose"])
def _pass(
    coefficients: "Any",
    lumped: "Any",
    bases: "Any",
    power: "Any",
    history: "Any",
    for_coefficients: "Any",
    for_lumped: "Any",
    stages: "Any",
    frequencies: "Any",
    glottis: "Any",
    fossae: "Any",
    nose: "Any",
    ADJOINT: tl.constexpr,
) -> None:
    """Writes `power`; with `ADJOINT` reads its gradient there, and leaves dL/dY and dL/dZ in `history`."""
    frame, k = tl.program_id(0).to(tl.int64), tl.program_id(1) * _LANES + tl.arange(0, _LANES)
    at, real, places = (k, frequencies), k < frequencies, (glottis, fossae, nose)
    basis, own, nothing = _five(bases, 0, at), _five(lumped, 5 * frame, at), tl.zeros([_LANES], tl.float64)
    own = _reciprocal(own[0]), _reciprocal(own[1]), _reciprocal(own[2]), _reciprocal(own[3]), _reciprocal(own[4])
    zero, one = (nothing, nothing), (nothing + 1, nothing)
    p, u, p2, u2, noise = one, zero, zero, zero, zero
    for stage in range(stages):
        row = frame * stages + stage
        y, z = _elements(coefficients + 6 * row, basis, own, places, stage, zero)
        u, u2 = _plus(u, y, p), _plus_real(_plus(u2, y, p2), tl.where(stage == nose, 1.0, 0.0), own[3])
        if ADJOINT:
            _store(history, 4 * row, at, p)
            _store(history, 4 * row + 1, at, u)
            _store(history, 4 * row + 2, at, p2)
            _store(history, 4 * row + 3, at, u2)
        p, p2 = _plus(p, z, u), _plus(p2, z, u2)
        noise = _plus_real(noise, tl.load(coefficients + 6 * row + 5).to(tl.float64), u)
    d, voice = _plus(p, own[4], u), _plus(_plus_real(one, 1.0, p2), own[4], u2)
    gain, out = 1 / _power(d), power + 3 * frame * frequencies + k
    if not ADJOINT:
        tl.store(out, _power(voice) * gain, real)
        tl.store(out + frequencies, _power(noise) * gain, real)
        tl.store(out + 2 * frequencies, _power(u) * gain, real)
    else:
        tl.debug_barrier()
        g0, g1 = 2 * gain * tl.load(out, real, 0), 2 * gain * tl.load(out + frequencies, real, 0)
        g2 = 2 * gain * tl.load(out + 2 * frequencies, real, 0)
        ap = _conjugate(-gain * (g0 * _power(voice) + g1 * _power(noise) + g2 * _power(u)), d)
        ap2, source = _conjugate(g0, voice), _conjugate(g1, noise)
        au, au2 = _plus(_conjugate(g2, u), own[4], ap), _times(own[4], ap2)
        _store(for_lumped, 5 * frame + 4, at, _through_reciprocal(_plus(_times(ap, u), ap2, u2), own[4]))
        for back in range(stages):
            stage = stages - 1 - back
            row = frame * stages + stage
            y, z = _elements(coefficients + 6 * row, basis, own, places, stage, zero)
            au = _plus_real(_plus(au, z, ap), tl.load(coefficients + 6 * row + 5).to(tl.float64), source)
            au2, flow = _plus(au2, z, ap2), _load(history, 4 * row + 1, at)
            dy = _plus(_times(au, _load(history, 4 * row, at)), au2, _load(history, 4 * row + 2, at))
            dz = _plus(_times(ap, flow), ap2, _load(history, 4 * row + 3, at))
            ap, ap2 = _plus(ap, y, au), _plus(ap2, y, au2)
            _store(history, 4 * row, at, dy)
            _store(history, 4 * row + 1, at, dz)
            target = for_coefficients + 6 * (row * tl.num_programs(1) + tl.program_id(1))
            for index in tl.static_range(5):
                tl.store(target + index, tl.sum(_times(dy if index < 2 else dz, basis[index])[0]))
            tl.store(target + 5, tl.sum(_times(source, flow)[0]))
            for index in tl.static_range(3):
                if stage == places[index]:
                    _store(for_lumped, 5 * frame + index, at, _through_reciprocal(dy, own[index]))
            if stage == nose:
                _store(for_lumped, 5 * frame + 3, at, _through_reciprocal(au2, own[3]))


def forward(coefficients: Tensor, lumped: Tensor, bases: Tensor, places: list[int]) -> Tensor:
    power = coefficients.new_empty(len(coefficients), 3, bases.shape[1])
    _launch([coefficients, lumped, bases, power, power, power, power], places, False)
    return power


def backward(
    coefficients: Tensor, lumped: Tensor, bases: Tensor, places: list[int], grad: Tensor, fitting: bool
) -> list[Tensor]:
    sizes, frequencies = coefficients.shape[:2], bases.shape[1]
    history = bases.new_empty(*sizes, 4, frequencies, dtype=torch.complex128)
    parts, for_lumped = coefficients.new_empty(*sizes, _programs(frequencies), 6), lumped.new_empty(lumped.shape)
    _launch([coefficients, lumped, bases, grad, history, parts, for_lumped], places, True)
    if not fitting:
        return [parts.sum(2), for_lumped]
    sums = torch.einsum("fsc,fsek->eck", coefficients.to(history), history[:, :, :2]).conj_physical()
    return [parts.sum(2), for_lumped, torch.cat([sums[0, :2], sums[1, 2:5]]).to(bases)]


def _programs(frequencies: int) -> int:
    return triton.cdiv(frequencies, _LANES.value)


def _launch(tensors: list[Tensor], places: list[int], adjoint: bool) -> None:
    (frames, stages, _), frequencies = tensors[0].shape, tensors[2].shape[1]
    arrays = [torch.view_as_real(each) if each.is_complex() else each for each in map(Tensor.contiguous, tensors)]
    with torch.cuda.device_of(tensors[0]):
        _pass[frames, _programs(frequencies)](*arrays, stages, frequencies, *places, adjoint, num_warps=1)
