"""What excites the tube: the voice, aspiration, frication and bursts. Units are cm, g and s."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from vocallearn.nn.linear import ResidualNetwork
from vocallearn.simulators.tube.waveguide import DENSITY

_KNOTS = 24  # points of each source spectrum
_HARMONICS = 16  # lowest harmonics with a gain of their own, which the shape of the glottal pulse sets
_CONTEXT = (-8, -5, -3, -2, -1, 0, 1, 2)  # frames that the network sees, relative to the present
_CUES = 23
# Typical values and spreads of the glottis parameters after F0 and PR: XB XT CA PL RA DP PS FL AS.
_TYPICAL = (0.03, 0.03, 0.06, 1.22, 0.8, 0.05, 0.0, 25.0, -10.0)
_SPREAD = (0.05, 0.05, 0.06, 0.6, 0.5, 0.3, 0.25, 100.0, 8.0)
_START_LEVEL = (-4.0, -14.0, -12.0, -8.0, -10.0)  # log power of each source before fitting


class Excitation(NamedTuple):
    spectra: Tensor  # (batch, time, 5, frequencies): voice, voice through the walls, aspiration, and noise
    # at the constriction and at the lips
    glottal_conductance: Tensor  # (batch, time)
    noise_share: Tensor  # (batch, time, sections)
    flow_resistance: Tensor  # (batch, time, sections)


class Sources(nn.Module):
    """Steady aerodynamics, and a small network that turns their recent course into source spectra.

    Lung pressure P drives the flow U = sqrt(2 P / rho / (1 / A_glottis^2 + 1 / A_constriction^2)) through two
    orifices. The network sees that, the glottis parameters and the constriction, over 100 ms, so it can give
    a burst after a closure and let voicing die during one. It sees nothing of the rest of the tube: the
    formants are the waveguide's alone.
    """

    frequencies: Tensor
    interpolation: Tensor
    typical: Tensor
    start_level: Tensor

    def __init__(self, frequencies: Tensor, width: int = 192, depth: int = 3) -> None:
        super().__init__()
        self.outputs = (len(_START_LEVEL) * _KNOTS, _HARMONICS, 1, 1)
        self.network = ResidualNetwork(_CUES * len(_CONTEXT), sum(self.outputs), width, depth)
        self.register_buffer("frequencies", frequencies, False)
        place = torch.linspace(0, _KNOTS - 1, len(frequencies))
        self.register_buffer("interpolation", (1 - (place - torch.arange(_KNOTS)[:, None]).abs()).relu(), False)
        self.register_buffer("typical", torch.tensor([_TYPICAL, _SPREAD]), False)
        slope = -2 * torch.log1p(frequencies / 500)
        self.register_buffer("start_level", torch.tensor(_START_LEVEL)[:, None] + slope, False)

    def forward(self, area: Tensor, length: Tensor, velum: Tensor, glottis: Tensor) -> Excitation:
        """`(batch, time, sections)` tubes, `(batch, time)` port areas and `(batch, time, 11)` glottis values."""
        f0, pressure, lower, upper, chink = glottis[..., :5].unbind(-1)
        log_area = (area + 0.01).log()
        to_lips = length.flip(-1).cumsum(-1).flip(-1) - length
        above_larynx = torch.linspace(-3, 17, area.shape[-1], device=area.device).clamp(0, 1)
        # The narrowest place, softly. Noise arises at its front end, so the front counts a little more.
        narrowest = torch.softmax(-4 * log_area - 0.15 * to_lips - 6 * (1 - above_larynx), -1)
        constriction, place = (narrowest * log_area).sum(-1), (narrowest * to_lips).sum(-1)

        glottal_area = 0.02 + nn.functional.softplus(1.6 * (lower + upper) + chink, beta=50)
        outlet = constriction.exp() + velum
        mouth_share = glottal_area.square() / (glottal_area.square() + outlet.square())  # of the pressure drop
        jet_speed = (2 * (pressure + 10) / DENSITY * mouth_share).sqrt()

        drive = pressure / 8000
        in_front = torch.sigmoid(4 * (place[..., None] - 0.5 - to_lips))
        cues = torch.stack(
            [
                *(drive, (drive + 0.01).log() / 2, (f0 / 120).log() * 2, (velum + 1e-3).sqrt() * 2),
                *(constriction / 2 + 0.5, (place + 0.5).log() - 1, place / 5 - 1, (-place).exp() * 2),
                *(glottal_area.log() + 2, 2 * mouth_share, (jet_speed / 1000 + 0.1).log(), log_area[..., -1] / 2),
                (in_front * log_area).sum(-1) / (in_front.sum(-1) + 1),
                torch.ones_like(drive),  # zero before the utterance starts
            ],
            -1,
        )
        cues = torch.cat([cues, (glottis[..., 2:] - self.typical[0]) / self.typical[1]], -1)
        knots, harmonics, leak, jet = self.network(_with_context(cues)).split(self.outputs, -1)
        level = 2 * knots.unflatten(-1, (-1, _KNOTS)) @ self.interpolation + self.start_level
        number = (self.frequencies / f0[..., None] - 1).clamp(0, _HARMONICS - 1e-3)
        gains, below = nn.functional.pad(harmonics, (0, 1)), number.long()
        level[..., 0, :] += torch.lerp(gains.gather(-1, below), gains.gather(-1, below + 1), number.frac())
        breath = _with_context(drive[..., None])[..., 3:7].mean(-1)  # no sound without recent pressure
        return Excitation(
            spectra=level.clamp(-40, 10).exp() * breath[..., None, None],
            glottal_conductance=0.3 * glottal_area * torch.sigmoid(leak[..., 0] - 1),
            noise_share=narrowest,
            flow_resistance=narrowest * (DENSITY * jet_speed / outlet)[..., None] * 2 * torch.sigmoid(jet),
        )


def _with_context(x: Tensor) -> Tensor:
    """`(batch, time, features)` with the frames of `_CONTEXT` side by side: zero before, held after."""
    past, future, time = -_CONTEXT[0], _CONTEXT[-1], x.shape[1]
    x = torch.cat([nn.functional.pad(x, (0, 0, past, 0)), x[:, -1:].expand(-1, future, -1)], 1)
    return torch.cat([x[:, past + offset : past + offset + time] for offset in _CONTEXT], -1)
