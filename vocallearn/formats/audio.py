"""Sound files: read by FFmpeg through PyAV, and written by soundfile."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import torch
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.downmix import mono
from vocallearn.formats.text import MAX_SECONDS, check_file, files_under
from vocallearn.resampling import resample
from vocallearn.storage import write_atomically

SUFFIXES = (
    *(
        ".wav",
        ".w64",
        ".rf64",
        ".bwf",
        ".aif",
        ".aiff",
        ".aifc",
        ".au",
        ".snd",
        ".caf",
        ".nist",
        ".sph",
        ".raw",
        ".pcm",
    ),
    *(".flac", ".wv", ".ape", ".ogg", ".oga", ".opus", ".spx", ".mp2", ".mp3", ".m4a", ".m4b", ".aac", ".amr", ".3gp"),
    *(".wma", ".weba", ".webm", ".mka", ".mkv", ".mp4", ".mov", ".avi", ".voc", ".ac3"),
)
MIN_SECONDS = 0.05
MIN_RATE, MAX_RATE = 4_000, 384_000  # Hz
MAX_BYTES, MAX_SAMPLES = 2**30, 2**27
# FFmpeg's names. Playlists are not among them, since those would open other files and hosts.
_CONTAINERS = "wav,w64,aiff,au,caf,nistsphere,flac,wv,ape,ogg,mp3,mov,aac,amr,asf,matroska,avi,voc,ac3"
_WRITTEN = {"": "WAV", ".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG", ".mp3": "MP3", ".aif": "AIFF", ".aiff": "AIFF"}
_UNKNOWN_SIZE = 0x7FFF0000  # and above: what a program that cannot seek writes into a header
_SLACK = 0.25  # s, by which a header's duration may exceed the sound
_PEAK = 0.9


def audio_under(folder: Path) -> list[Path]:
    """The recordings in a folder, without the sounds of `imitate` and of runs unless it has no others."""

    def own(path: Path) -> bool:
        in_run = path.parent.parent.name == "audio" and (path.absolute().parents[2] / "checkpoints").is_dir()
        return path.suffix == ".wav" and (in_run or _is_ours(path.with_suffix(".tract.txt")))

    found = files_under(folder, SUFFIXES)
    return [path for path in found if not own(path)] or found


def read_audio(path: Path, sample_rate: int, channel: int | None = None) -> Tensor:
    """`(samples,)` at `sample_rate`: mono, without DC, at a fixed peak. `channel` counts from 1."""
    with _opened(path) as (container, stream):
        _check_whole(path)
        rate, declared = stream.rate, float((stream.duration or 0) * stream.time_base)
        if container.format.name in ("mp3", "aac") and not stream.start_time:
            declared = 0  # without a header it is a guess from the bit rate
        _check_length(path, declared, stream)
        blocks, samples = [], 0
        for _, block in _decoded(container, stream):
            blocks.append(block)
            _check_length(path, (samples := samples + block.shape[1]) / rate, stream)
    if samples / rate < declared - _SLACK:
        raise InputError(f"{path}: truncated: it announces {declared:.2f} s, and holds {samples / rate:.2f} s")
    audio = np.hstack(blocks or [np.zeros((1, 0), np.float32)])
    blocks.clear()
    return standardised(path, audio, rate, sample_rate, channel)


def standardised(path: Path, audio: np.ndarray, rate: int, sample_rate: int, channel: int | None = None) -> Tensor:
    """The `(channels, samples)` that `path` holds at `rate`, as `read_audio` returns them."""
    if audio.shape[1] < MIN_SECONDS * rate:
        raise InputError(f"{path}: too short: {audio.shape[1] / rate:.3f} s, and the least is {MIN_SECONDS} s")
    if not np.isfinite(audio).all():
        raise InputError(f"{path}: holds NaN or infinite samples")
    if np.ptp(sound := mono(path, audio, rate, channel)) == 0:
        raise InputError(f"{path}: the recording is silent")
    return normalise(resample(torch.from_numpy(sound).float(), rate, sample_rate, 32))


def read_excerpt(path: Path, sample_rate: int, start: float, seconds: float, channel: int | None = None) -> Tensor:
    """Up to `seconds` from about `start` on, of a file that `read_audio` takes. The rest of it is not decoded."""
    with _opened(path) as (container, stream):
        rate, blocks, wanted = stream.rate, [], round(seconds * stream.rate)
        if start > 1:
            container.seek(int((start - 1) * av.time_base))
        for time, block in _decoded(container, stream):
            blocks.append(block[:, max(0, round((start - time) * rate)) :])
            if sum(each.shape[1] for each in blocks) >= wanted:
                break
    sound = mono(path, np.hstack(blocks)[:, :wanted], rate, channel, checked=False)
    return normalise(resample(torch.from_numpy(sound), rate, sample_rate, 32))


def normalise(audio: Tensor) -> Tensor:
    """`(..., samples)` scaled to a peak of 0.9; silence stays silent."""
    return _PEAK * audio / audio.abs().amax(-1, keepdim=True).clamp_min(1e-30)


def container_of(path: Path) -> str:
    """soundfile's name for the format that `path` is written in."""
    if path.suffix.lower() not in _WRITTEN:
        raise InputError(f"{path}: sound is written as {' '.join(_WRITTEN).strip()}")
    return _WRITTEN[path.suffix.lower()]


def encode_audio(audio: Tensor, sample_rate: int, container: str = "WAV") -> bytes:
    """`(samples,)`, normalised, as the bytes of a file of that soundfile format."""
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", sample_rate, 1, format=container) as file:
        for block in normalise(audio.detach().cpu()).split(sample_rate):  # Vorbis keeps a block on the stack
            file.write(block.numpy())
    return buffer.getvalue()


def write_audio(path: Path, audio: Tensor, sample_rate: int) -> None:
    """Write `(samples,)`, normalised, in the format of the path's suffix."""
    write_atomically(path, encode_audio(audio, sample_rate, container_of(path)))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    check_file(path, MAX_BYTES)
    if path.suffix.lower() in (".raw", ".pcm"):
        raise InputError(f"{path}: raw samples do not say their rate or encoding; convert them to WAV")
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="replace") as container,
        ):
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise InputError(f"{path}: has no sound that can be decoded")
            if not MIN_RATE <= (stream := container.streams.audio[0]).rate <= MAX_RATE:
                raise InputError(f"{path}: its rate of {stream.rate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"{path}: not an audio file, or a truncated or damaged one ({error.strerror})") from None


def _decoded(container: Any, stream: Any) -> Iterator[tuple[float, np.ndarray]]:
    """Blocks of `(channels, samples)`, each with its time in seconds."""
    converter = av.AudioResampler("flt", rate=stream.rate)

    def frames(packet: Any) -> Any:
        if packet.is_corrupt and container.format.name in ("caf", "w64"):  # their headers' lengths are not reported
            raise av.error.EOFError(0, "it ends before its header says")
        return packet.decode()

    for frame in chain(chain.from_iterable(map(frames, container.demux(stream))), [None]):
        for each in converter.resample(frame):
            yield each.time or 0, each.to_ndarray().reshape(each.samples, -1).T


def _check_length(path: Path, seconds: float, stream: Any) -> None:
    if seconds > MAX_SECONDS or seconds * stream.rate * stream.channels > MAX_SAMPLES:
        raise InputError(
            f"{path}: too long: {seconds:.0f} s or more in {stream.channels} channels, and the limits are "
            f"{MAX_SECONDS} s and {MAX_SAMPLES:,} samples; cut it into parts"
        )


def _check_whole(path: Path) -> None:
    """FFmpeg takes the length of a WAV that is cut short from the file's size, without a word."""
    with path.open("rb") as file:
        kind, size = struct.unpack("<4sI", file.read(8).ljust(8))
    if kind == b"RIFF" and path.stat().st_size + 64 < size < _UNKNOWN_SIZE:
        raise InputError(f"{path}: truncated: it announces {size + 8:,} bytes, and has {path.stat().st_size:,}")


def _is_ours(sequence: Path) -> bool:
    if not sequence.is_file():
        return False
    with sequence.open("rb") as file:
        return b"written by vocallearn" in file.readline(200)
