"""How far a tube's sound is from VocalTractLab's, and the descent that brings it nearer."""

import torch
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler

from vocallearn.errors import InputError, unchecked_values
from vocallearn.features.mel import BANDS, FLOOR_DB, log_mel
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.nn.descent import ParameterGroup
from vocallearn.padding import hold_last, pad, zero_padding
from vocallearn.precision import in_full_precision
from vocallearn.seeding import generator_for
from vocallearn.simulators.tube.tract import TubeTract

RESONANCE_WEIGHT = 2  # of `resonance_error` beside `sound_error`
_LEVEL_WEIGHT = 0.1
_SILENCE = 1e-10  # mel power; the floor of an attempt that made no sound
_PHYSICS_RATE = 3  # times the sources' learning rate, for the waveguide's constants


def geometry_groups(tube: TubeTract, learning_rate: float) -> list[ParameterGroup]:
    return [{"params": list(tube.geometry.parameters()), "lr": learning_rate, "weight_decay": 0.03}]


def acoustics_groups(tube: TubeTract, learning_rate: float) -> list[ParameterGroup]:
    """The sources, and the waveguide's constants."""
    return [
        {"params": list(tube.acoustics.sources.parameters()), "lr": learning_rate, "weight_decay": 0.1},
        {"params": list(tube.acoustics.waveguide.parameters()), "lr": _PHYSICS_RATE * learning_rate, "weight_decay": 0},
    ]


@in_full_precision
def sound_error(
    tube: TubeTract,
    parameters: Tensor,
    power: Tensor,
    lengths: Tensor | None = None,
    turbulence: int | torch.Generator = 0,
) -> Tensor:
    """The mean log-mel error in dB of the tube's spectra, plus that of its waveform, and a little that of the level.

    On the spectra alone a fit would use noise to fill in for the voice, which the waveform gives away.

    Args:
        parameters: `(batch, time, 30)`, with `lengths` in frames.
        power: the `(batch, time, 40)` mel power that they should have.
    """
    power = zero_padding(power, lengths)
    spectra, heard = _both_spectra(tube, parameters, lengths, turbulence)
    target = log_mel(power)
    errors = (log_mel(spectra) - target).abs() + (log_mel(heard) - target).abs()  # 0 on the padding
    frames = power.shape[:2].numel() if lengths is None else lengths.sum()
    level = 10 * ((spectra.sum((1, 2)) + 1e-6) / (power.sum((1, 2)) + 1e-6)).log10()
    return errors.sum() / (frames * BANDS) + _LEVEL_WEIGHT * level.abs().mean()


@in_full_precision
def absolute_error(
    tube: TubeTract, parameters: Tensor, power: Tensor, lengths: Tensor, turbulence: int | torch.Generator = 0
) -> Tensor:
    """As `sound_error`, with the levels as they are, down to 60 dB below the loudest band of each target.

    In a sentence one loud fricative sets the peak, and relative levels would blame all frames for an error in it.
    """
    power = zero_padding(power, lengths)
    floor = (power.amax((1, 2), keepdim=True) * 10 ** (-FLOOR_DB / 10)).clamp_min(_SILENCE)
    spectra = torch.stack(_both_spectra(tube, parameters, lengths, turbulence))
    errors = 10 * ((spectra + floor) / (power + floor)).log10().abs()  # 0 on the padding
    return errors.sum() / (lengths.sum() * BANDS)


def _both_spectra(
    tube: TubeTract, parameters: Tensor, lengths: Tensor | None, turbulence: int | torch.Generator
) -> tuple[Tensor, Tensor]:
    """The mel power that the tube computes, and that of its waveform."""
    parameters = hold_last(parameters, lengths)
    envelopes = tube.envelopes(parameters)
    spectra = tube.acoustics.mel(envelopes, lengths)
    audio = tube.acoustics.waveform(envelopes, parameters[..., TRACT_VALUES:], turbulence, lengths)
    return spectra, tube.mel(audio, tube.sample_lengths(lengths))


@in_full_precision
def resonance_error(tube: TubeTract, frequencies: Tensor, parameters: Tensor, magnitude: Tensor) -> Tensor:
    """The mean error in dB of the transfer functions of `(postures, 30)`, against `(postures, frequencies)`.

    It keeps the waveguide's constants from making up for the sources, which would move the resonances by up to 5%.
    """
    frequencies = frequencies.to(magnitude, non_blocking=True)
    transfer = tube.acoustics.waveguide(frequencies, *tube.geometry(parameters)).glottis
    return (10 * transfer.log10() - 20 * magnitude.log10()).abs().mean()


def refit(
    tube: TubeTract,
    parameters: Tensor,
    power: Tensor,
    lengths: Tensor | None = None,
    steps: int = 300,
    learning_rate: float = 1e-3,
    batch_size: int = 4,
) -> TubeTract:
    """Go on fitting the acoustics of `tube` to what VocalTractLab spoke, in place and on the tube's device.

    The sources learn. The geometry and the waveguide's constants stay, and with them the formants. The result
    depends only on the arguments, so the processes of a distributed run can each call it.

    Args:
        parameters: `(utterances, time, 30)`, with `lengths` in frames.
        power: their `(utterances, time, 40)` mel power, as from `VocalTractLab.mel_power`.
    """
    if min(steps, batch_size) < 1 or not learning_rate > 0:
        raise InputError("refitting needs steps and batch_size of 1 or more, and a learning_rate over 0")
    parameters, lengths = tube.checked(parameters.detach(), lengths)
    if power.shape != (*parameters.shape[:2], BANDS):
        raise InputError(f"expected mel power of shape {(*parameters.shape[:2], BANDS)}, got {tuple(power.shape)}")
    if not zero_padding(power.to(parameters), lengths).isfinite().all():
        raise InputError("the mel power is NaN or infinite")
    ends = [parameters.shape[1]] * len(parameters) if lengths is None else lengths.tolist()
    rows = zip(parameters.cpu(), power.detach().cpu(), ends, strict=True)
    utterances = [(movement[:end], spectra[:end]) for movement, spectra, end in rows]
    generator = generator_for(tube.seed, "refit")
    sampler = RandomSampler(utterances, num_samples=steps * batch_size, generator=generator)
    batches = DataLoader(utterances, batch_size, sampler=sampler, collate_fn=_padded, generator=generator)  # type: ignore[arg-type, var-annotated]

    def loss(batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        return absolute_error(tube, *batch, turbulence=generator)

    sources = tube.acoustics.sources.requires_grad_()
    try:
        with unchecked_values():
            from vocallearn.nn.inner_trainer import Descent, fit_quietly

            fit_quietly(Descent(acoustics_groups(tube, learning_rate)[:1], loss, steps), batches)
    finally:
        sources.requires_grad_(False).zero_grad()
    return tube


def is_refit_of(tube: TubeTract, other: TubeTract) -> bool:
    """Whether they differ in nothing but what `refit` changes."""
    pairs = zip(tube.named_parameters(), other.parameters(), strict=True)
    kept = [(own, theirs) for (name, own), theirs in pairs if not name.startswith("acoustics.sources.")]
    return all(torch.equal(own.cpu(), theirs.cpu()) for own, theirs in kept)


def _padded(utterances: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor, Tensor]:
    parameters, lengths = pad([movement for movement, _ in utterances])
    power, _ = pad([spectra for _, spectra in utterances])
    return parameters, power, lengths
