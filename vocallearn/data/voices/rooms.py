"""What a room, a microphone and `hear` make of a voice."""

import torch
from torch import Tensor

from vocallearn.data.voices.dice import Dice, gain
from vocallearn.features.mel import BANDS, blur_harmonics

_BAND, _TILT = torch.arange(BANDS), torch.linspace(-1, 1, BANDS)


def through_a_room(power: Tensor, f0: Tensor, dice: Dice) -> Tensor:
    """Colour `(batch, time, 40)` power, add a click, echo and noise, and then blur, gate and limit its band."""
    time = torch.arange(dice.time)[:, None]
    colour = 2.5 * dice.ripple(BANDS, 2.5) + 5 * dice.ripple(BANDS, 1) * torch.sigmoid((_BAND - 28) / 1.5)
    colour += dice.between(-5, 4) * _TILT - dice.between(-12, 18).relu() * torch.exp(-_BAND / 1.5)
    power = power * gain(colour + 2 * dice.drift(6) + dice.between(0, 2) * dice.grain(BANDS))
    power = power / power.amax((1, 2), keepdim=True).clamp_min(1e-20)

    click = torch.exp(-((time - dice.between(-20, dice.time + 20)) / 10 ** dice.between(-0.2, 1)).square())
    power += click * gain(dice.between(-60, -25) + 4 * dice.ripple(BANDS, 5))
    age = time - time.T
    echo = (dice.between(0.35, 0.85) ** age.clamp_min(0) * (age > 0)) @ power
    power += echo * gain(dice.between(-44, -14) + 3 * dice.grain(BANDS))
    floor = gain(dice.between(-80, -35) + colour + dice.between(-12, 12) * _TILT)
    power += floor * gain(2.2 * dice.grain(BANDS) + 1.3 * dice.drift(2))

    power = blur_harmonics(power, f0.mean(1)[:, None, None].clamp_min(115))
    power = (power - floor * dice.between(0.5, 2.5) - gain(dice.between(-90, -45))).clamp_min(0)
    return power * (dice.between(27, 120) > _BAND)
