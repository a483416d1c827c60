"""Haskins MVIEW `.mat` files: one struct for the audio and its labels, and one for each sensor."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.audio import MAX_RATE, MIN_RATE, standardised
from vocallearn.formats.ema.channels import Phone
from vocallearn.formats.ema.est_track import Track
from vocallearn.formats.text import MAX_TEXT_BYTES, check_file

_HEADER, _COMPRESSED = 128, 15  # its bytes, and the type of a compressed variable


def read_mview(path: Path) -> tuple[Track, list[Phone]]:
    """A sensor's columns are front, left and up, in mm; the first and third are kept as x and y."""
    with _signals(path) as signals:
        sensors = [signal for signal in signals if np.ndim(signal["SIGNAL"]) == 2 and signal["SIGNAL"].shape[1] >= 3]
        values = np.hstack([sensor["SIGNAL"][:, [0, 2]] for sensor in sensors]).astype(float)
        times = np.arange(len(values)) / float(sensors[0]["SRATE"])
        names = [sensor["NAME"] + axis for sensor in sensors for axis in "xy"]
        labels: Any = next((signal["PHONES"] for signal in signals if len(signal.get("PHONES", ())) > 1), [])
        phones = [Phone(float(each["OFFS"][0]), float(each["OFFS"][1]), str(each["LABEL"])) for each in labels]
    return Track(times, values, names), phones


def read_mview_audio(path: Path, sample_rate: int) -> Tensor:
    """The sound that the file holds, as `read_audio` returns one."""
    with _signals(path) as signals:
        sounds = [(each["SIGNAL"], round(each["SRATE"])) for each in signals if each["NAME"].upper() == "AUDIO"]
    if not sounds or np.ndim(sounds[0][0]) != 1 or not MIN_RATE <= sounds[0][1] <= MAX_RATE:
        raise InputError(f"{path}: holds no mono signal named AUDIO")
    return standardised(path, *sounds[0], sample_rate)


@contextmanager
def _signals(path: Path) -> Iterator[Any]:
    """The file's structs. An error while they are used is put down to the file too."""
    check_file(path, MAX_TEXT_BYTES)
    try:
        _check_unpacked_size(content := path.read_bytes())
        variables = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)
        yield next(value for name, value in variables.items() if not name.startswith("__"))
    except MemoryError:
        raise InputError(f"{path}: unpacks to more than the limit of {MAX_TEXT_BYTES // 2**20} MB") from None
    except (OSError, ValueError, TypeError, LookupError, StopIteration, NotImplementedError, zlib.error,
            scipy.io.matlab.MatReadError) as error:  # fmt: skip
        raise InputError(f"{path}: truncated, or not an MVIEW file in MATLAB's format 7 or older ({error})") from None


def _check_unpacked_size(content: bytes) -> None:
    """scipy unpacks a variable whole, however large. Each starts with its type and its size in bytes."""
    tag = struct.Struct("<II" if content[_HEADER - 2 : _HEADER] == b"IM" else ">II")
    place, room = _HEADER, MAX_TEXT_BYTES
    while place + tag.size <= len(content):
        kind, size = tag.unpack_from(content, place)
        if size == 0:  # damaged, as scipy will say
            return
        place += tag.size + size
        if kind == _COMPRESSED:
            room -= len(zlib.decompressobj().decompress(content[place - size : place], room + 1))
        if room < 0:
            raise MemoryError
