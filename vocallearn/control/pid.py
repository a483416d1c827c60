"""The PID compensator (Huang and Er 2013, eq. 15) and the stability of its sampled loop."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.simulators import MassSpringTract
from vocallearn.simulators.mass_spring import STIFFNESS, zero_order_hold


class Gains(NamedTuple):
    """In the plant's units of force. The paper prints a derivative gain of 5, which is unstable when sampled."""

    proportional: float = 25.0
    integral: float = 30.0
    derivative: float = 0.01


NO_FEEDBACK = Gains(0.0, 0.0, 0.0)


def pid(gains: Gains, error: Tensor, integral: Tensor, previous: Tensor, step: float) -> Tensor:
    """u_PID = (K_p e + K_i integral of e + K_d de/dt) / K, with the error in units of activation."""
    slope = gains.derivative / step
    return ((gains.proportional + slope) * error + gains.integral * integral - slope * previous) / STIFFNESS


def pole_radius(gains: Gains, transition: np.ndarray, step: float, delay: int = 0) -> float:
    """The largest closed-loop pole of one tract variable; the loop is stable below 1.

    `transition` is the plant's `(2, 3)` step from (z, dz/dt, F / K), and `delay` is in steps.
    """
    (a, b, p), (c, d, q) = transition
    z = Polynomial([0, 1])
    plant_zeros, plant_poles = (p * (z - d) + q * b) / STIFFNESS, (z - a) * (z - d) - b * c
    controller = (
        gains.proportional * z * (z - 1) + gains.integral * step * z**2 + gains.derivative / step * (z - 1) ** 2
    )
    characteristic = plant_poles * (z - 1) * z ** (delay + 1) + plant_zeros * controller
    return np.abs((characteristic if gains.integral else characteristic // (z - 1)).roots()).max()


def loop_radius(gains: Gains, plant: MassSpringTract) -> float:
    """`pole_radius` with this plant's rate, mismatch and delay."""
    step = 1 / plant.frame_rate
    return pole_radius(gains, zero_order_hold(step).numpy() * [1, 1, 1 / plant.mismatch], step, plant.delay_steps)


def check_stable(gains: Gains, plant: MassSpringTract) -> None:
    if not (radius := loop_radius(gains, plant)) < 1:
        raise InputError(
            f"the gains {tuple(gains)} make the loop unstable at {plant.frame_rate} Hz with "
            f"{1000 * plant.delay_steps / plant.frame_rate:g} ms of delay: the pole radius is {radius:.4g}; lower them"
        )
