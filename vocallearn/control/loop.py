"""The closed loop of Huang and Er 2013, figure 2b, with the adaptive law of section 4.3."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from vocallearn.control.pid import Gains, check_stable, pid
from vocallearn.simulators import MassSpringTract
from vocallearn.simulators.perturbations import Perturbation

LEAD_IN = 50  # frames before each stretch, in which the plant leaves its rest; they are never scored


@dataclass(frozen=True)
class AdaptiveLaw:
    """Eq. 20, Delta Theta = rate phi u_PID^T. `normalised` divides it by 1 + |phi|^2, which keeps it stable."""

    rate: float = 0.02
    normalised: bool = True


@dataclass
class Adaptation:
    """What the law works on. It changes `weights` in place, so they carry over to the next call."""

    law: AdaptiveLaw
    regressors: Tensor  # phi, (batch, time, size)
    active: Tensor  # (batch, time), the frames to learn from
    weights: Tensor  # (batch, size, 8), added to the network's own


class Tracked(NamedTuple):
    position: Tensor  # (..., batch, time, 12)
    velocity: Tensor
    activation: Tensor  # (..., batch, time, 8): u_c
    feedback: Tensor  # u_PID


def track(
    plant: MassSpringTract,
    desired: Tensor,
    feedforward: Tensor,
    gains: Gains,
    adaptation: Adaptation | None = None,
    generator: torch.Generator | None = None,
    perturbation: Perturbation | None = None,
) -> Tracked:
    """Drive the plant from rest along `(batch, time, 12)` positions: u_c = clip(u_FNN + u_PID, 0, 1).

    `feedforward` is u_FNN, `(..., batch, time, 8)`; leading dimensions run further controllers side by side.
    The error reaches the muscles through the damped pseudo-inverse of W. While it pushes a saturated muscle
    further, that muscle's integrator and adaptation rest. `generator` draws the sensor noise. A
    `perturbation`'s clock starts after `LEAD_IN`.
    """
    check_stable(gains, plant)
    step, delay = 1 / plant.frame_rate, plant.delay_steps
    if plant.sensor_noise:
        desired = desired + plant.sensor_noise * torch.randn(desired.shape, generator=generator).to(desired)
    state = plant.rest(*feedforward.shape[:-2])
    integral = previous = torch.zeros_like(feedforward[..., 0, :])
    errors, frames = [previous] * delay, []
    for k, (goal, planned) in enumerate(zip(desired.unbind(-2), feedforward.unbind(-2), strict=True)):
        errors.append((goal - state.position) @ plant.to_muscles)
        error = errors[k]
        feedback = pid(gains, error, integral + step * error, previous, step)
        command = planned + feedback
        if adaptation is not None:
            command = command + (adaptation.regressors[:, k, None] @ adaptation.weights)[:, 0]
        activation = command.clamp(0, 1)
        free = (command - activation) * error <= 0
        integral, previous = integral + step * error * free, error
        if adaptation is not None and k >= delay:
            _adapt(adaptation, k - delay, feedback * free)
        frames.append((*state, activation, feedback))
        if perturbation is None:
            state = plant.step(state, activation)
        else:
            state = plant.step(state, activation, perturbation.force((k - LEAD_IN) * step).to(goal))
            state = state._replace(position=perturbation.constrained(state.position))
    return Tracked(*(torch.stack(each, -2) for each in zip(*frames, strict=True)))


def _adapt(adaptation: Adaptation, frame: int, feedback: Tensor) -> None:
    """`frame` is the one that the delayed error belongs to."""
    phi, gain = adaptation.regressors[:, frame], adaptation.law.rate * adaptation.active[:, frame, None]
    if adaptation.law.normalised:
        gain = gain / (1 + phi.square().sum(-1, keepdim=True))
    adaptation.weights.addcmul_(phi[:, :, None], (gain * feedback)[:, None])
