"""Haskins MVIEW `.mat` files: one struct for the audio and its labels, and one for each sensor."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from vocallearn.errors import InputError
from vocallearn.formats.ema.est_track import Track
from vocallearn.formats.ema.recording import Phone
from vocallearn.formats.text import MAX_TEXT_BYTES, check_file


def read_mview(path: Path) -> tuple[Track, list[Phone]]:
    """A sensor's columns are front, left and up, in mm; the first and third are kept as x and y."""
    check_file(path, MAX_TEXT_BYTES)
    try:
        with path.open("rb") as file:
            variables = scipy.io.loadmat(file, simplify_cells=True)
        signals = next(value for name, value in variables.items() if not name.startswith("__"))
        sensors = [signal for signal in signals if np.ndim(signal["SIGNAL"]) == 2 and signal["SIGNAL"].shape[1] >= 3]
        values = np.hstack([sensor["SIGNAL"][:, [0, 2]] for sensor in sensors]).astype(float)
        times = np.arange(len(values)) / float(sensors[0]["SRATE"])
        names = [sensor["NAME"] + axis for sensor in sensors for axis in "xy"]
        labels: Any = next((signal["PHONES"] for signal in signals if len(signal.get("PHONES", ())) > 1), [])
        phones = [Phone(float(each["OFFS"][0]), float(each["OFFS"][1]), str(each["LABEL"])) for each in labels]
    except (OSError, ValueError, TypeError, LookupError, StopIteration, NotImplementedError, zlib.error,
            scipy.io.matlab.MatReadError) as error:  # fmt: skip
        raise InputError(f"{path}: truncated, or not an MVIEW file in MATLAB's format 7 or older ({error})") from None
    return Track(times, values, names), phones
