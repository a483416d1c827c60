"""How people's voices and plosives differ from the tube's, as changes to its spectral envelopes."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from vocallearn.data.phones import PHONES, among
from vocallearn.data.voices.dice import Dice, gain
from vocallearn.data.voices.habits import Plosives
from vocallearn.simulators.tube.spectrum import Envelopes, envelope_frequencies, sample_envelope

_HZ = envelope_frequencies()
_AUDIBILITY = _HZ.square() * (_HZ + 1500) / (_HZ.square() + 4000**2)  # pre-emphasis times each point's bandwidth
# The range of the voice onset time in frames, that of the burst in dB beside the vowel, and its fall in dB a frame.
# Further back, a plosive is released more slowly and so has a later voice and a longer burst.
_RELEASES = {
    "b": (0.0, 0.5, -35, -14, 12),
    "d": (0.0, 1.2, -22, -2, 8),
    "g": (0.5, 2.8, -24, -5, 4),
    "p": (0.0, 1.4, -30, -10, 10),
    "t": (0.9, 2.8, -20, 0, 7),
    "k": (2.4, 5.5, -22, -2, 3),
}
_RELEASE_TABLE = torch.tensor([_RELEASES.get(phone, (0, 0, -90, -90, 0)) for phone in PHONES])


def another_voice(envelopes: Envelopes, dice: Dice) -> Envelopes:
    """Formants moved together and apart, with other bandwidths, and another source spectrum and pitch."""
    points = len(_HZ)
    shift = dice.between(-0.1, 0.1) + 0.035 * dice.ripple(points, 14) + dice.between(-0.04, 0.04) * (-_HZ / 900).exp()
    moved = _HZ * shift.exp()
    voice, noise = (sample_envelope(10 * (each + 1e-20).log10(), moved) for each in envelopes[:2])
    outline = functional.avg_pool1d(functional.pad(voice, (6, 6), mode="replicate"), 13, 1)
    voice = voice + dice.between(-0.25, 0.25) * (voice - outline)
    voice += dice.between(-5.5, 3) * torch.log2(1 + _HZ / 800) + dice.between(-3, 9) * torch.exp(-_HZ / 300)
    voice += dice.between(0, 20) * torch.sigmoid((moved - 4700) / 250)  # the tube has a deep valley above this
    noise = gain(noise + dice.between(-8, 8) + 2 * dice.ripple(points, 8)) / (1 + (dice.between(100, 900) / _HZ) ** 3)
    f0 = (dice.between(math.log(85), math.log(250)) + 0.08 * dice.drift(12)).exp()
    voice = gain(voice)
    loudest = _loudness(voice).amax(1, True) * gain(dice.between(-15, 6))  # the tube's sibilants are far louder
    return Envelopes(voice, noise * (loudest / _loudness(noise)).clamp_max(1), f0[..., 0])


def other_plosives(envelopes: Envelopes, plosives: Plosives, breath: Tensor, dice: Dice) -> Envelopes:
    """A voice bar or silence in the closure, then a burst, and a voice that starts abruptly after its onset time.

    `breath` is `(batch, time, 1)`, from 0 to 1.
    """
    (voice, noise, f0), (closed, phone, release, since) = envelopes, plosives
    soonest, latest, weakest, strongest, fall = _RELEASE_TABLE[phone[..., 0]].split(1, -1)
    voiced, peak, loudness = among(phone, "bdg"), voice.amax((1, 2), True), _loudness(voice)

    settled = loudness.gather(1, (release + 6).clamp_max(dice.time - 1))
    voice = voice * torch.where(~closed & (since < 6), (settled / loudness).clamp(1, 100) ** dice.between(0, 0.9), 1)
    aspiration = dice.chance(0.15) * dice.between(1, 5) * ~voiced
    started = (since + 1 - dice.between(soonest, latest) - aspiration).clamp(0, 1).square()

    burst = noise / _loudness(noise)
    burst = torch.lerp(burst, burst.take_along_dim(release, 1), dice.between(0.3, 1))
    level = dice.between(weakest, strongest) - since * fall * dice.between(0.6, 1.6)
    burst = burst * loudness.amax(1, True) * gain(level.clamp_min(-90)) * ~closed
    whisper = (1 - started) * voice * gain(dice.between(-30, -13)) / (1 + (1000 / _HZ).square())

    bar = peak * breath.square() * gain(dice.between(-27, -4) + 2.5 * dice.drift(3))
    bar = bar / (1 + (_HZ / dice.between(180, 380)) ** dice.between(5, 9)) * (closed & voiced)
    muted = closed & dice.chance(0.6).where(voiced, dice.chance(0.8))
    return Envelopes(voice * started * ~muted + bar, noise + burst + whisper, f0)


def other_edges(envelopes: Envelopes, phones: Tensor, vocalic: Tensor, dice: Dice) -> tuple[Envelopes, Tensor]:
    """A first vowel may start with a jolt, and a word fades or stops anywhere. Also gives the frames that remain."""
    time = torch.arange(dice.time)[:, None]
    first, last = (phones > 0).int().argmax(1, True), torch.where(phones > 0, time, 0).amax(1, True)
    start = torch.where(vocalic.gather(1, first) & dice.chance(0.5), first + dice.between(0, 4), -9)
    stop = last + dice.between(-8, 0) * dice.chance(0.5) + 3 * dice.chance(0.5)
    stop = dice.between((first + last) / 2 + 4, last).where(dice.chance(0.15), stop)
    fading = ((time - stop) / dice.between(3, 20) + 1).clamp(0, 1).square()
    level = gain(-fading * (dice.between(0, 15) + dice.between(0, 20) * _HZ / (_HZ + 700)))
    level = level * torch.sigmoid((stop - time) * dice.between(1, 4)) * torch.sigmoid((time - start) * 4)
    return Envelopes(envelopes.voiced * level, envelopes.noise * level, envelopes.f0), (start <= time) & (time <= stop)


def _loudness(envelope: Tensor) -> Tensor:
    return (envelope * _AUDIBILITY).sum(-1, keepdim=True) + 1e-20
