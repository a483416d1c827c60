"""The acoustics of a lossy tube with soft walls, as a transmission line. Units are cm, g and s.

A section of area A, length l and perimeter S is a series impedance and a shunt admittance:

    Z = l (s rho / A + S sqrt(rho mu w / 2) / A^2 + 8 pi mu / A^2)       mass, boundary layer, laminar flow
    Y = l (s A / (rho c^2) + S (heat loss + 1 / wall impedance))         compliance, heat, yielding walls

One pass, U += Y p then p += Z U, from the glottis (p = 1) to the lips gives D = p + Z_radiation U. By
reciprocity the flow at the lips is 1 / D for a unit flow at the glottis, and U_i / D for a unit pressure
source after section i, so that pass serves all sources.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

DENSITY, SOUND_SPEED, VISCOSITY = 1.14e-3, 3.5e4, 1.86e-4  # of warm, moist air
_STIFFNESS = DENSITY * SOUND_SPEED**2
_HEAT_LOSS = 0.4 / _STIFFNESS * math.sqrt(5.5e-5 / (2 * 0.24 * DENSITY))  # times sqrt(w)
LEAST_AREA = 1e-3  # cm^2 added to every section, so that a closure has a finite impedance and gradient
_FOSSA_AT, _VELUM_AT = 0.1, 0.4  # shares of the sections, from the glottis
_RESCALE_EVERY = 14  # sections; closures amplify p and U so much that float32 would overflow

# Each is fitted through a factor that starts at 1.
_CONSTANTS = {
    "speed": 1.0,  # relative to SOUND_SPEED
    "warp": 0.02,  # how much lower a resonance at 8 kHz lies, as in a simulation in time steps
    "damping": 0.002,  # that simulation's extra loss at 8 kHz
    "friction": 1.0,
    "wall_mass": 2.1,  # g / cm^2; the three wall values are those of a relaxed cheek
    "wall_resistance": 800.0,  # g / (cm^2 s)
    "wall_stiffness": 84_500.0,  # g / (cm^2 s^2)
    "radiation_mass": 1.0,
    "radiation_resistance": 1.0,
    "fossa_area": 0.7,  # cm^2, of the piriform fossae
    "fossa_length": 1.8,  # cm
    "fossa_loss": 0.05,
    "port_length": 1.5,  # cm, of the velar port
    "nose_section": 1.4,  # cm
    "glottis_time": 8e-5,  # s: the mass of the air in the glottis over its resistance
}
_NOSE_AREAS = (2.0, 3.0, 4.0, 4.0, 3.0, 2.0, 1.2, 0.8)  # cm^2, from the velum to the nostrils
_SINUSES = ((10.0, 550.0, 0.2), (8.0, 1300.0, 0.2), (5.0, 750.0, 0.2))  # cm^3, Hz and damping ratio
_SINUSES_AT = (3, 5, 4)  # sections from the nostrils


class Transfer(NamedTuple):
    """Squared magnitude of the radiated flow, `(frames, frequencies)`, for a unit source at each place."""

    glottis: Tensor
    constriction: Tensor
    lips: Tensor


class Waveguide(nn.Module):
    """Transfer functions of tubes with any number of sections, the piriform fossae and a nasal branch."""

    def __init__(self, fossae: bool = True) -> None:
        super().__init__()
        self.fossae = fossae
        self.log_factors = nn.ParameterDict({name: nn.Parameter(torch.zeros(())) for name in _CONSTANTS})
        self.log_nose_areas = nn.Parameter(torch.tensor(_NOSE_AREAS).log())
        self.log_sinuses = nn.Parameter(torch.tensor(_SINUSES).log())

    def forward(
        self,
        frequencies: Tensor,
        area: Tensor,
        length: Tensor,
        velum: Tensor | None = None,
        glottal_conductance: Tensor | None = None,
        noise_share: Tensor | None = None,
        flow_resistance: Tensor | None = None,
    ) -> Transfer:
        """Args:
        frequencies: `(frequencies,)` in Hz, above 0.
        area, length: `(frames, sections)`, glottis first.
        velum: `(frames,)` area of the velar port; closed by default.
        glottal_conductance: `(frames,)`; the glottis is closed by default.
        noise_share: `(frames, sections)` share of the constriction's source after each section.
        flow_resistance: `(frames, sections)` extra resistance that a jet causes.
        """
        constant = {name: value * self.log_factors[name].exp() for name, value in _CONSTANTS.items()}
        line = _Line(frequencies, constant)
        area = area + LEAST_AREA
        series, shunt = line.coefficients(area, length, flow_resistance)
        fossa_at, velum_at = (int(share * area.shape[1]) for share in (_FOSSA_AT, _VELUM_AT))
        branches = [(fossa_at, line.fossae())] if self.fossae else []
        radiation = line.radiation(area[:, -1:])

        through_nose = None
        if velum is not None and (velum > 0).any():
            admittance, nostril_flow = self._nose(line, velum[:, None])
            branches.append((velum_at, admittance))
            # The pressure at the velum for a unit flow at the lips, from a pass in that direction.
            front = line.propagate(series[velum_at + 1 :].flip(0), shunt[velum_at + 1 :].flip(0), radiation, 1)
            through_nose = front.pressure * admittance * nostril_flow

        lag = 1 + line.s * constant["glottis_time"]
        leak = 0 if glottal_conductance is None else glottal_conductance[:, None] * (1 / lag)
        end = line.propagate(series, shunt, 1, leak, branches, noise_share)
        gain = 1 / _power(end.pressure + radiation * end.flow)
        source = end.scale.to(gain.dtype)
        if through_nose is not None:
            glottis = _power(source + through_nose * (end.scale / front.scale).to(gain.dtype)) * gain
        else:
            glottis = source.square() * gain
        return Transfer(glottis, _power(end.noise) * gain, _power(end.flow) * gain)

    def _nose(self, line: "_Line", port: Tensor) -> tuple[Tensor, Tensor]:
        """The branch's admittance behind a port of this area, and the share of its flow that leaves it."""
        area = self.log_nose_areas.exp().flip(0)[None]
        series, shunt = line.coefficients(area, line.constant["nose_section"].expand(area.shape))
        volume, resonance, damping = self.log_sinuses.exp().T[..., None]
        ratio = line.s / (2 * math.pi * resonance)
        sinuses = line.s * volume / _STIFFNESS / (1 + 2 * damping * ratio + ratio.square())  # Helmholtz resonators
        branches = list(zip(_SINUSES_AT, sinuses, strict=True))
        inlet = line.propagate(series, shunt, line.radiation(area[:, :1]), 1, branches)
        port_mass = line.s * DENSITY * line.constant["port_length"]
        return port / (port_mass + port * inlet.pressure / inlet.flow), inlet.scale.to(port.dtype) / inlet.flow


class _Wave(NamedTuple):
    """The end of a pass. The first three have been multiplied by `scale`, which is float64."""

    pressure: Tensor
    flow: Tensor
    noise: Tensor  # sum of noise_share_i U_i
    scale: Tensor


class _Line:
    """Z and Y are each three coefficients of the geometry times three functions of frequency."""

    def __init__(self, frequencies: Tensor, constant: dict[str, Tensor]) -> None:
        self.constant = constant
        w, high = 2 * math.pi * frequencies / constant["speed"], frequencies / 8000
        self.s = s = torch.complex(w * high * constant["damping"], w * (1 + constant["warp"] * high.square()))
        wall = constant["wall_resistance"] + s * constant["wall_mass"] + constant["wall_stiffness"] / s
        boundary_layer = constant["friction"] * (DENSITY * VISCOSITY * w / 2).sqrt()
        self.series_basis = _real_rows(s * DENSITY, boundary_layer + 0j, torch.ones_like(s))
        self.shunt_basis = _real_rows(s / _STIFFNESS, _HEAT_LOSS * w.sqrt() + 1 / wall)

    def coefficients(self, area: Tensor, length: Tensor, resistance: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`(sections + 1, frames, 3)` for Z between the sections' centres, `(sections, frames, 2)` for Y."""
        perimeter = 2 * (math.pi * area).sqrt()
        narrowness = length / area.square()
        steady = 8 * math.pi * VISCOSITY * narrowness + (0 if resistance is None else resistance)
        halves = torch.stack([length / area, perimeter * narrowness, steady], -1).transpose(0, 1) / 2
        halves = nn.functional.pad(halves, (0, 0, 0, 0, 1, 1))
        return halves[1:] + halves[:-1], torch.stack([area * length, perimeter * length], -1).transpose(0, 1)

    def radiation(self, area: Tensor) -> Tensor:
        """A piston in a wall, as a resistance in parallel with a mass."""
        resistance = 128 * DENSITY * SOUND_SPEED / (9 * math.pi**2 * area) * self.constant["radiation_resistance"]
        mass = 8 * DENSITY / (3 * math.pi * (math.pi * area).sqrt()) * self.constant["radiation_mass"]
        return 1 / (1 / resistance + (1 / mass) * (1 / self.s))

    def fossae(self) -> Tensor:
        """The admittance of a closed side tube."""
        phase = self.s * self.constant["fossa_length"] / SOUND_SPEED + self.constant["fossa_loss"] * self.s.imag / 3e4
        return self.constant["fossa_area"] / (DENSITY * SOUND_SPEED) * phase.tanh()

    def propagate(
        self,
        series: Tensor,
        shunt: Tensor,
        pressure: Tensor | float,
        flow: Tensor | float,
        branches: list[tuple[int, Tensor]] | None = None,
        noise_share: Tensor | None = None,
    ) -> _Wave:
        """Carry a pressure and a flow through the sections; `branches` are admittances at sections."""
        zero = self.s.new_zeros(series.shape[1], len(self.s))
        impedances = (_complex(z @ self.series_basis) for z in series.unbind())
        u = zero + flow
        p = next(impedances) * u + pressure
        noise, scale = torch.view_as_real(zero).flatten(1), zero.real.double() + 1
        shares = None if noise_share is None else noise_share.T[..., None].unbind()
        for index, (y, z) in enumerate(zip(shunt.unbind(), impedances, strict=True)):
            admittance = sum((b for at, b in branches or () if at == index), _complex(y @ self.shunt_basis))
            u = torch.addcmul(u, admittance, p)
            p = torch.addcmul(p, z, u)
            if shares is not None:
                noise = torch.addcmul(noise, shares[index], torch.view_as_real(u).flatten(1))
            if (len(shunt) - 1 - index) % _RESCALE_EVERY == 0:
                shrink = 1 / (1 + torch.maximum(_size(p), _size(u)))
                p, u, scale = p * shrink, u * shrink, scale * shrink
                noise = noise * shrink.repeat_interleave(2, 1)
        return _Wave(p, u, _complex(noise), scale)


def _real_rows(*functions: Tensor) -> Tensor:
    return torch.view_as_real(torch.stack(functions)).flatten(1)


def _complex(interleaved: Tensor) -> Tensor:
    return torch.view_as_complex(interleaved.unflatten(-1, (-1, 2)))


def _power(z: Tensor) -> Tensor:
    return (z * z.conj()).real


def _size(z: Tensor) -> Tensor:
    return z.detach().real.abs() + z.detach().imag.abs()
