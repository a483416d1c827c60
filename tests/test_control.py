import numpy as np
import pytest
import scipy.optimize
import torch
from helpers import ema_table
from torch.testing import assert_close

from vocallearn.control.controller import at_control_rate
from vocallearn.control.inverse import exact_inverse, fit_coupling, nearest_activation
from vocallearn.control.loop import Adaptation, AdaptiveLaw, track
from vocallearn.control.outline import MidsagittalTract
from vocallearn.control.pid import NO_FEEDBACK, Gains, loop_radius, pole_radius
from vocallearn.errors import InputError
from vocallearn.simulators import MassSpringTract
from vocallearn.simulators.mass_spring import ANATOMY, DAMPING, MASS, STIFFNESS, zero_order_hold

PRINTED = Gains(25, 30, 5)
NONLINEAR = {"stiffening": 0.6, "contact_stiffness": 3.0}


def reachable_motion(seconds=1.0):
    """`(1, time, 36)` sinusoids along the muscles' directions."""
    t, w = torch.arange(0, seconds, 0.002)[:, None], 2 * np.pi * torch.linspace(2, 6, 8)
    waves = torch.sin(w * t), w * torch.cos(w * t), -w.square() * torch.sin(w * t)
    return torch.cat([1.2 * wave @ ANATOMY.T for wave in waves], 1)[None]


def rmse(tracked, motion):
    return (tracked.position - motion[..., :12])[..., 100:, :].square().mean().sqrt().item()


@pytest.mark.parametrize("mismatch", [1.0, 0.7])
def test_the_plant_has_the_analytic_step_response(device, mismatch):
    plant = MassSpringTract(10 * ANATOMY.double(), mismatch=mismatch).to(device)
    u, t = torch.rand(8, dtype=torch.float64), torch.arange(60, dtype=torch.float64)[:, None] / 500
    decay = DAMPING / (2 * MASS)
    ringing = (STIFFNESS / MASS - decay**2) ** 0.5
    response = 1 - torch.exp(-decay * t) * (torch.cos(ringing * t) + decay / ringing * torch.sin(ringing * t))
    assert_close(
        plant(u.expand(1, 60, 8).to(device))[0].cpu(), response * (10 * ANATOMY.double() @ (u - 0.5)) / mismatch
    )


@pytest.mark.parametrize("settings", [{}, NONLINEAR])
def test_gradcheck(device, settings):
    plant = MassSpringTract(30 * ANATOMY.double(), **settings).to(device)
    assert torch.autograd.gradcheck(
        plant, (0.1 + 0.8 * torch.rand(1, 8, 8, dtype=torch.float64, device=device)).requires_grad_()
    )


def test_contact_and_stiffening_hold_the_tongue_back():
    u = torch.full((1, 200, 8), 0.5).index_fill(2, torch.tensor(4), 1)  # SL lifts the tip by 5 mm
    free, touching = (MassSpringTract(contact_stiffness=c, contact_at=torch.ones(4))(u)[0, -1, 7] for c in (0, 3))
    assert (free, touching) == pytest.approx((5, 1 + (5 - 1) / (1 + 3)), abs=1e-3)
    assert MassSpringTract(stiffening=0.6)(u)[0, -1, 7] == pytest.approx(5 / 1.6, rel=0.02)


def test_energy_is_the_spring_s_plus_the_damper_s():
    plant = MassSpringTract(10 * ANATOMY.double(), torch.zeros(12, dtype=torch.float64), frame_rate=20_000)
    u = torch.rand(8, dtype=torch.float64).expand(1, 2000, 8)
    position, velocity, *_ = track(plant, torch.zeros(1, 2000, 12, dtype=torch.float64), u, NO_FEEDBACK)
    expected = STIFFNESS / 2 * position[0, -1].square().sum() + DAMPING * velocity.square().sum() / 20_000
    assert plant.energy(u, velocity)[0, -1].sum() == pytest.approx(1e-6 * expected.item(), rel=1e-3)


@pytest.mark.parametrize(
    ("scheme", "radii"),
    [
        ("explicit Euler", (11.44, 4.96)),
        ("implicit Euler", (14.68, 12.28)),
        ("zero-order hold", (19.86, 8.25)),
        ("zero-order hold, K_d = 5 h", (0.9928, 0.9986)),
        ("jointly implicit", (0.9921, 0.9984)),
    ],
)
def test_pole_radii_with_the_printed_gains(scheme, radii):
    rates = np.array([[0, MASS, 0], [-STIFFNESS, -DAMPING, STIFFNESS], [0, 0, 0]]) / MASS
    for h, expected in zip((0.01, 0.002), radii, strict=True):
        steps = {"explicit": np.eye(3) + h * rates, "implicit": np.linalg.inv(np.eye(3) - h * rates)}
        transition = next((step[:2] for name, step in steps.items() if name in scheme), zero_order_hold(h).numpy())
        gains = Gains(25, 30, 5 * h) if "5 h" in scheme else PRINTED
        assert pole_radius(gains, transition, h, delay=-1 if "jointly" in scheme else 0) == pytest.approx(
            expected, rel=1e-3
        )


def test_unstable_gains_are_refused_with_the_radius():
    motion = reachable_motion(0.1)
    with pytest.raises(InputError, match=r"pole radius is 8\.2"):
        track(MassSpringTract(), motion[..., :12], torch.zeros(1, 50, 8), PRINTED)
    assert loop_radius(Gains(), MassSpringTract(delay=0.01)) < 1 < loop_radius(Gains(), MassSpringTract(delay=0.012))


def test_the_box_constrained_inverse_agrees_with_scipy(device):
    coupling, drive = (5 * torch.randn(12, 8, dtype=torch.float64), 12 * torch.randn(40, 12, dtype=torch.float64))
    design = np.vstack([coupling, 0.1**0.5 * np.eye(8)])
    expected = [scipy.optimize.lsq_linear(design, np.append(y, [0.1**0.5 / 2] * 8), (0, 1), "bvls").x for y in drive]
    assert_close(
        nearest_activation(coupling.to(device), drive.to(device), 0.1, 0.5).cpu(), torch.tensor(np.stack(expected))
    )


@pytest.mark.parametrize("settings", [{}, {"stiffening": 0.6}])
def test_the_exact_inverse_tracks_without_feedback(device, settings):
    plant, motion = MassSpringTract(**settings).to(device), reachable_motion().to(device)
    assert rmse(track(plant, motion[..., :12], exact_inverse(plant, motion), NO_FEEDBACK), motion) < 0.02


def test_a_fitted_coupling_spans_data_that_anatomy_does_not():
    drive = torch.randn(2000, 6) @ torch.randn(6, 12)
    coupling, offset = fit_coupling(drive)
    assert (
        nearest_activation(coupling, drive - offset, 0.1, 0.5) @ coupling.T + offset - drive
    ).std() < 0.1 * drive.std()


def test_feedback_and_then_adaptation_cut_the_error_of_a_mismatched_plant(device):
    plant, motion = MassSpringTract(mismatch=0.7).to(device), reachable_motion(4).to(device)
    plan = exact_inverse(MassSpringTract().to(device), motion)
    phi = (plan - 0.5) * 10
    adaptation = Adaptation(AdaptiveLaw(), phi, torch.ones_like(phi[..., 0]), phi.new_zeros(1, 8, 8))
    alone, fed_back, adapted = (
        rmse(track(plant, motion[..., :12], plan, *rest), motion)
        for rest in ([NO_FEEDBACK], [Gains()], [Gains(), adaptation])
    )
    assert adapted < 0.6 * fed_back and fed_back < 0.6 * alone


def test_the_error_arrives_after_the_delay():
    tracked = track(MassSpringTract(delay=0.02), torch.ones(1, 20, 12), torch.full((1, 20, 8), 0.5), Gains(5, 0, 0))
    assert tracked.feedback[0].any(1).tolist() == [False] * 10 + [True] * 10


def test_a_network_at_the_control_rate_looks_back_five_steps():
    steps = torch.arange(13.0)[None, :, None]
    assert at_control_rate(lambda x: x.cumsum(1), steps)[0, :, 0].tolist() == [sum(range(k, -1, -5)) for k in range(13)]


def test_the_outline_is_a_human_tract_that_closes_at_the_lips_and_the_palate():
    positions = ema_table(10)[1][:, 1:]
    tract, rest = MidsagittalTract(positions), positions.mean(0)
    lips, tip = rest.copy(), rest.copy()
    lips[3] += 12
    tip[7] += 12
    area, length = tract(np.stack([rest, lips, tip])).tube()
    assert area.shape == (3, 89) and 14 < length[0].sum() < 20
    assert area[0].min() > 0.05 and area[1, -1] == 0 and area[2, 65:85].min() == 0 < area[2, -1]
