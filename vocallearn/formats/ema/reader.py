"""Any supported EMA file as the same twelve channels, in the same units and directions."""

import re
from pathlib import Path

import numpy as np

from vocallearn.errors import InputError
from vocallearn.formats.ema.channels import CHANNELS, EmaRecording, Phone
from vocallearn.formats.ema.est_track import Track, read_est_track
from vocallearn.formats.ema.labels import read_lab, read_textgrid
from vocallearn.formats.ema.mview import read_mview
from vocallearn.formats.ema.table import read_table
from vocallearn.formats.text import MAX_SECONDS, file_beside

SUFFIXES = (".ema", ".mat", ".csv", ".tsv")
_OTHER_NAMES = {"li": "jaw", "tr": "td"}
_MOCHA_UNIT = 0.01  # mm
_FILLERS = (999, 9999, 99999)  # with either sign


def read_ema(path: Path) -> EmaRecording:
    """Read a `.mat`, a `.csv` or `.tsv`, or else an EST track, with the labels that lie beside it."""
    phones: list[Phone] = []
    if path.suffix.lower() == ".mat":
        track, phones = read_mview(path)
    elif path.suffix.lower() in (".csv", ".tsv"):
        track = read_table(path)
    else:
        track = read_est_track(path)
        track = track._replace(values=track.values * _MOCHA_UNIT)
    positions, rate = _without_fillers(_channels(path, track)), _rate(path, track.times)
    return EmaRecording(path.stem, _oriented(path, positions), rate, phones or _labels_beside(path), track.times[0])


def _channels(path: Path, track: Track) -> np.ndarray:
    names = [re.sub("[^a-z0-9]", "", name.lower()) for name in track.names]

    def column(channel: str) -> int | None:
        sensor, axis = channel[:2].lower(), channel[2]
        wanted = next((n for n in (sensor + axis, _OTHER_NAMES.get(sensor, sensor) + axis) if n in names), None)
        if wanted is not None and names.count(wanted) > 1:
            raise InputError(f"{path}: has the channel {channel} twice")
        return None if wanted is None else names.index(wanted)

    columns = {channel: column(channel) for channel in CHANNELS}
    if missing := [channel for channel, index in columns.items() if index is None]:
        raise InputError(f"{path}: missing channels {', '.join(missing)}; it has {', '.join(track.names[:16])}")
    return track.values[:, [index for index in columns.values() if index is not None]]


def _without_fillers(positions: np.ndarray) -> np.ndarray:
    """Exporters write a lost sensor as exactly (0, 0) or as -999. A sensor that is always at 0 is the origin."""
    sensors = positions.reshape(-1, len(CHANNELS) // 2, 2)
    zero = (sensors == 0).all(2)
    lost = (zero & ~zero.all(0)) | np.isin(np.abs(sensors), _FILLERS).any(2)
    return np.where(lost[..., None], np.nan, sensors).reshape(positions.shape)


def _rate(path: Path, times: np.ndarray) -> float:
    if len(times) < 10 or not np.isfinite(times).all() or not times[-1] > times[0]:
        raise InputError(f"{path}: needs 10 frames or more, each with its time, in rising order")
    step = (times[-1] - times[0]) / (len(times) - 1)
    if not 1 / 5000 <= step <= 1 / 49 or times[-1] - times[0] > MAX_SECONDS:
        raise InputError(
            f"{path}: {1 / step:.3g} frames a second for {times[-1] - times[0]:.4g} s; times must be in "
            f"seconds, at 50 to 5000 Hz, for up to {MAX_SECONDS} s"
        )
    if (uneven := np.abs(np.diff(times) / step - 1) > 0.6).any():
        raise InputError(f"{path}: frames are missing or out of order after {times[uneven.argmax()]:g} s")
    return 1 / step


def _oriented(path: Path, positions: np.ndarray) -> np.ndarray:
    """Anatomy settles the axes, and checks the unit: the tongue is behind the lips, the upper lip on top."""
    complete = positions[np.isfinite(positions).all(1)]
    if len(complete) < 10:
        raise InputError(f"{path}: fewer than 10 frames have all six sensors")
    upper_lip, lower_lip, _, _, _, rear = np.median(complete, 0).reshape(6, 2)
    depth, height = rear[0] - upper_lip[0], upper_lip[1] - lower_lip[1]
    if not (20 <= abs(depth) <= 130 and 3 <= abs(height) <= 60):
        raise InputError(
            f"{path}: implausible units or axes: read as mm, the lips are {abs(height):.3g} apart and the tongue's "
            f"rear is {abs(depth):.3g} behind them. An EST track must be in 0.01 mm, others in mm or named as "
            "'TTx (cm)', with x front to back and y vertical"
        )
    return positions * np.tile(np.sign([depth, height]), 6)


def _labels_beside(path: Path) -> list[Phone]:
    labels = file_beside(path, (".lab", ".TextGrid"))
    return [] if labels is None else (read_lab if labels.suffix.lower() == ".lab" else read_textgrid)(labels)
