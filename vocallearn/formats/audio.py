"""Sound files, through soundfile."""

import io
from pathlib import Path

import numpy as np
import soundfile
import torch
from scipy.signal import resample_poly
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.text import MAX_SECONDS, check_file
from vocallearn.storage import write_atomically

SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".nist", ".sph")
MIN_SECONDS = 0.05
MIN_RATE, MAX_RATE = 4_000, 384_000  # Hz
MAX_BYTES = 2**30
_PEAK = 0.9


def read_audio(path: Path, sample_rate: int) -> Tensor:
    """Any file that soundfile reads as `(samples,)` at `sample_rate`: mono, without DC, at a fixed peak."""
    check_file(path, MAX_BYTES)
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            rate, audio = file.samplerate, _read_mono(path, file)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not an audio file that can be read ({error.error_string})") from None
    return standardised(path, audio, rate, sample_rate)


def standardised(path: Path, audio: np.ndarray, rate: int, sample_rate: int) -> Tensor:
    """The `(samples,)` that `path` holds at `rate`, as `read_audio` returns them."""
    if len(audio) < MIN_SECONDS * rate:
        raise InputError(f"{path}: too short: {len(audio) / rate:.3f} s, and the least is {MIN_SECONDS} s")
    if not np.isfinite(audio).all():
        raise InputError(f"{path}: holds NaN or infinite samples")
    if audio.min() == audio.max():
        raise InputError(f"{path}: the recording is silent")
    return normalise(torch.from_numpy(resample_poly(audio - audio.mean(), sample_rate, rate)).float())


def read_excerpt(path: Path, sample_rate: int, start: float, seconds: float) -> Tensor:
    """Up to `seconds` from `start` on, of a file that `read_audio` takes. The rest of it is not decoded."""
    with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
        file.seek(int(start * file.samplerate))
        rate, audio = file.samplerate, _read_mono(path, file, round(seconds * file.samplerate))
    return normalise(torch.from_numpy(resample_poly(audio, sample_rate, rate)).float())


def _read_mono(path: Path, file: soundfile.SoundFile, frames: int | None = None) -> np.ndarray:
    """The mean of the channels, each with the polarity of the loudest, so that they cannot cancel."""
    if not MIN_RATE <= file.samplerate <= MAX_RATE:
        raise InputError(f"{path}: its rate of {file.samplerate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    if file.frames > MAX_SECONDS * file.samplerate or file.frames * file.channels > MAX_BYTES // 8:
        raise InputError(
            f"{path}: too long: {file.frames / file.samplerate:.0f} s in {file.channels} channels, and the "
            f"limits are {MAX_SECONDS} s and {MAX_BYTES // 8:,} samples; cut it into parts"
        )
    channels = file.read(frames or file.frames, dtype="float32", always_2d=True)
    if len(channels) == 0:
        return channels[:, 0]
    channels -= channels.mean(0, dtype=np.float64)
    products = channels.T @ channels
    polarity = np.where(products[products.diagonal().argmax()] < 0, -1, 1)
    return channels @ (polarity / file.channels).astype(np.float32)


def normalise(audio: Tensor) -> Tensor:
    """`(..., samples)` scaled to a peak of 0.9; silence stays silent."""
    return _PEAK * audio / audio.abs().amax(-1, keepdim=True).clamp_min(1e-30)


def encode_audio(audio: Tensor, sample_rate: int, container: str = "WAV") -> bytes:
    """`(samples,)`, normalised, as the bytes of a file of that soundfile format."""
    buffer = io.BytesIO()
    soundfile.write(buffer, normalise(audio.detach().cpu()).numpy(), sample_rate, format=container)
    return buffer.getvalue()


def write_audio(path: Path, audio: Tensor, sample_rate: int) -> None:
    """Write `(samples,)` as a normalised 16-bit WAV."""
    write_atomically(path, encode_audio(audio, sample_rate))
