"""The tube's sound as spectral envelopes, and the mel spectra that its waveform would have."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vocallearn.features.mel import ANALYSIS_RATE, PRE_EMPHASIS, MelPower
from vocallearn.padding import zero_padding

_POINTS, _KNEE = 96, 1500.0  # the envelopes' frequencies are even in log(f + knee)
_STEP = math.log1p(ANALYSIS_RATE / 2 / _KNEE) / _POINTS
_HARMONIC_WIDTH = 24.5  # Hz: the deviation of a Gaussian as wide as a 25 ms Hann window's power spectrum
_NEIGHBOUR = 0.11  # of a window's power comes from each adjacent frame


class Envelopes(NamedTuple):
    """Power spectral densities, `(batch, time, frequencies)`, on which white noise of variance 1 is 1."""

    voiced: Tensor
    noise: Tensor
    f0: Tensor  # (batch, time) in Hz


def envelope_frequencies() -> Tensor:
    return _KNEE * torch.expm1(_STEP * torch.arange(1, _POINTS + 1))


def sample_envelope(envelope: Tensor, frequencies: Tensor) -> Tensor:
    """Interpolate `(..., 96)` linearly at `(..., n)` or `(n,)` frequencies."""
    place = (torch.log1p(frequencies / _KNEE) / _STEP - 1).clamp(0, _POINTS - 1.001)
    below = place.long().expand(*envelope.shape[:-1], -1)
    return torch.lerp(envelope.gather(-1, below), envelope.gather(-1, below + 1), place.frac())


class ExpectedMel(nn.Module):
    """The mean of `MelPower` over the noise and the phase of the voice, computed without a waveform."""

    bins: Tensor
    to_bins: Tensor
    to_bands: Tensor
    cut_off: Tensor

    def __init__(self) -> None:
        super().__init__()
        analysis = MelPower(ANALYSIS_RATE).spectrogram
        window, size, bank = analysis.spectrogram.window, analysis.n_fft, analysis.mel_scale.fb
        bins = torch.fft.rfftfreq(size, 1 / ANALYSIS_RATE)
        emphasis = 1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * torch.cos(2 * math.pi * bins / ANALYSIS_RATE)
        # The last frame has sound in half its window, and the sudden end spreads over all frequencies.
        spread = torch.fft.fft(window[: len(window) // 2], size).abs().square() / size
        index = torch.arange(len(bins))
        spread = spread[index[:, None] - index] + spread[(index[:, None] + index) % size]
        self.register_buffer("bins", bins, False)
        self.register_buffer("to_bins", sample_envelope(torch.eye(_POINTS), bins), False)
        self.register_buffer("to_bands", emphasis[:, None] * bank * window.square().sum(), False)
        self.register_buffer("cut_off", emphasis[:, None] * spread @ bank, False)

    def spectrum(self, envelopes: Envelopes) -> Tensor:
        """`(batch, time, 257)` power at the analysis window's resolution."""
        f0 = envelopes.f0[..., None]
        harmonic = (self.bins / f0).detach().round().clamp_min(1) * f0
        distance = (self.bins - harmonic).abs()
        comb = sum(_bell(d / _HARMONIC_WIDTH) for d in (distance, f0 - distance)) * (f0 / _HARMONIC_WIDTH)
        return sample_envelope(envelopes.voiced, harmonic) * (comb + 2e-3) + envelopes.noise @ self.to_bins

    def forward(self, envelopes: Envelopes, lengths: Tensor | None = None) -> Tensor:
        """`(batch, time, 40)`, zero on padding."""
        spectrum = self.spectrum(envelopes)
        batch, time, _ = spectrum.shape
        power = nn.functional.pad(spectrum @ self.to_bands, (0, 0, 1, 1))
        power = torch.lerp(power[:, 1:-1], (power[:, :-2] + power[:, 2:]) / 2, 2 * _NEIGHBOUR)
        items = torch.arange(batch, device=power.device)
        last = torch.full_like(items, time - 1) if lengths is None else lengths - 1
        ending = torch.lerp(spectrum[items, last], spectrum[items, last - 1], 2 * _NEIGHBOUR) @ self.cut_off
        return zero_padding(power.index_put((items, last), ending), lengths)


def _bell(x: Tensor) -> Tensor:
    return torch.exp(-0.5 * x.square().clamp_max(40)) / math.sqrt(2 * math.pi)
