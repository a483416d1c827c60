"""Any supported EMA file as the same twelve channels, in the same units and directions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vocallearn.errors import InputError
from vocallearn.formats.ema.channels import SENSORS, EmaRecording, Phone, Track
from vocallearn.formats.ema.devices import read_carstens, read_microbeam
from vocallearn.formats.ema.est_track import read_est_track
from vocallearn.formats.ema.matlab import read_mat
from vocallearn.formats.ema.table import plain_name, read_table
from vocallearn.formats.text import MAX_SECONDS, MAX_TEXT_BYTES, check_file, files_under

SUFFIXES = (".ema", ".mat", ".csv", ".tsv", ".pos", ".txy")
_NAMES = {"UL": ["ul"], "LL": ["ll"], "LI": ["li", "jaw", "mni"], "TT": ["tt", "t1"], "TB": ["tb", "t2"],
          "TR": ["tr", "td", "t3"]}  # fmt: skip
_OTHER_FORMATS = {
    ".amp": "a Carstens file of amplitudes; run CalcPos on it",
    ".xyd": "a packed microbeam file; export it as .txy",
    ".xlsx": "a workbook; save it as CSV",
    ".ssff": "an SSFF track; export it as CSV",
}
# A sensor that a file lacks follows the first of these neighbours that it has, at about the usual distance in mm.
_STAND_INS = {
    "UL": {"LL": (0, 23), "LI": (-11, 25)},
    "LL": {"LI": (-11, 2), "UL": (0, -23)},
    "LI": {"LL": (11, -2), "UL": (11, -25)},
    "TT": {"TB": (-20, -3), "TR": (-38, -4)},
    "TB": {"TR": (-18, -1), "TT": (20, 3)},
    "TR": {"TB": (18, 1), "TT": (38, 4)},
}
_MOST_ABSENT = 2
_MOCHA_UNIT = 0.01  # mm
_FILLERS = (999, 9999, 99999)  # with either sign


def ema_under(folder: Path) -> list[Path]:
    """The EMA files in a folder, without the other tables that vocallearn writes."""
    return [
        path
        for path in files_under(folder, SUFFIXES)
        if not path.name.endswith((".muscles.csv", ".params.csv", ".tracked.csv"))
    ]


def read_ema(path: Path, sensors: Mapping[str, str] | None = None, rate: float | None = None) -> EmaRecording:
    """Args:
    sensors: for any of `SENSORS`, its name in the file, or its number there from 1.
    rate: Hz, for a file that does not say it.
    """
    sensors, suffix, phones = (
        {name: plain_name(own) for name, own in (sensors or {}).items()},
        path.suffix.lower(),
        list[Phone](),
    )
    if set(sensors) - set(SENSORS) or len(set(sensors.values())) < len(sensors):
        raise InputError(f"sensors are {', '.join(SENSORS)}, each with a channel of its own; got {dict(sensors)}")
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path}: is {_OTHER_FORMATS[suffix]}")
    if suffix == ".mat":
        track, phones = read_mat(path, rate)
    elif suffix == ".pos":
        if not sensors:
            raise InputError(f"{path}: a Carstens file does not name its channels; give --sensors UL=8,LL=9,LI=4,...")
        track = read_carstens(path, rate)
    elif suffix == ".txy":
        track = read_microbeam(path)
    elif suffix in (".csv", ".tsv") or b"time[s]" in _head(path):
        track = read_table(path, {"tm", *sensors.values(), *(name for each in _NAMES.values() for name in each)})
    else:
        track = read_est_track(path)
        track = track._replace(values=track.values * _MOCHA_UNIT)
    found = _rate(path, track.times)
    if rate and abs(found / rate - 1) > 0.01:
        raise InputError(f"{path}: says that its rate is {found:.4g} Hz, not {rate:g} Hz")
    points = _midsagittal(path, _without_fillers(_sensors(path, track, sensors)))
    absent = tuple(name for name in SENSORS if name not in points)
    for name in absent:
        points[name] = next(points[other] + away for other, away in _STAND_INS[name].items() if other not in absent)
    return EmaRecording(path.stem, np.hstack([points[name] for name in SENSORS]), found, phones, track.times[0], absent)


def _head(path: Path) -> bytes:
    check_file(path, MAX_TEXT_BYTES)
    with path.open("rb") as file:
        return file.read(1000).lower()


def _sensors(path: Path, track: Track, chosen: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The `(frames, axes)` of each of `SENSORS` that the file has."""
    columns: dict[str, dict[str, np.ndarray]] = {}
    for name, values in zip(map(plain_name, track.names), track.values.T, strict=True):
        if name[-1:] in ("x", "y", "z") and name[-1] in columns.setdefault(name[:-1], {}):
            raise InputError(f"{path}: has the channel {name} twice")
        columns.get(name[:-1], {})[name[-1:]] = values
    names = _NAMES | ({"TB": ["tm"], "TR": ["tb"]} if {"tm", "tb"} <= set(columns) else {})  # middle and back
    sources = {name: next((each for each in own if each in columns), None) for name, own in names.items()}
    for name, own in chosen.items():
        sources[name] = own if own in columns else dict(enumerate(columns, 1)).get(int(own)) if own.isdigit() else None
        if sources[name] is None:
            raise InputError(f"{path}: has no sensor {own}, which was given for {name}; it has {', '.join(columns)}")
    present = {name: columns[own] for name, own in sources.items() if own is not None}
    if len(absent := [name for name in SENSORS if name not in present]) > _MOST_ABSENT:
        raise InputError(
            f"{path}: missing sensors {', '.join(absent)}; name those that it has with --sensors, as in TT=tip"
        )
    axes = sorted({axis for each in present.values() for axis in each})
    if lacking := [
        name + axis for name, each in present.items() for axis in (axes if axes[1:] else "xy") if axis not in each
    ]:
        raise InputError(f"{path}: missing channels {', '.join(lacking)}")
    return {name: np.stack([each[axis] for axis in axes], 1) for name, each in present.items()}


def _without_fillers(sensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Exporters write a lost sensor as all zeros or as -999. One that never gives a position is absent."""
    lost = {
        name: (x == 0).all(1) | np.isin(np.abs(x), _FILLERS).any(1) | ~np.isfinite(x).all(1)
        for name, x in sensors.items()
    }
    return {name: np.where(lost[name][:, None], np.nan, x) for name, x in sensors.items() if not lost[name].all()}


def _rate(path: Path, times: np.ndarray) -> float:
    if len(times) < 10 or not np.isfinite(times).all() or not times[-1] > times[0]:
        raise InputError(f"{path}: needs 10 frames or more, each with its time, in rising order")
    step = (times[-1] - times[0]) / (len(times) - 1)
    if not 1 / 5001 <= step <= 1 / 49 or times[-1] - times[0] > MAX_SECONDS:
        raise InputError(
            f"{path}: {1 / step:.3g} frames a second for {times[-1] - times[0]:.4g} s; times must be in "
            f"seconds, at 50 to 5000 Hz, for up to {MAX_SECONDS} s"
        )
    if (uneven := np.abs(np.diff(times) / step - 1) > 0.6).any():
        raise InputError(f"{path}: frames are missing or out of order after {times[uneven.argmax()]:g} s")
    return 1 / step


def _midsagittal(path: Path, sensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Anatomy settles the axes, and checks the unit: the tongue is behind the lips, and above the jaw."""
    complete = np.all([np.isfinite(each).all(1) for each in sensors.values()], 0)
    if len(SENSORS) - len(sensors) > _MOST_ABSENT or complete.sum() < 10:
        raise InputError(f"{path}: fewer than 10 frames have all sensors, or over {_MOST_ABSENT} are never there")

    def place(*names: str) -> np.ndarray:
        if (name := next((each for each in names if each in sensors), None)) is None:
            raise InputError(f"{path}: without {' and '.join(names)}, it cannot be told which way is up")
        return np.median(sensors[name][complete], 0)

    depth, height = place("TR", "TB", "TT") - place("UL", "LL", "LI"), place("UL", "TB", "TR") - place("LL", "LI")
    back = np.abs(depth).argmax()
    up = np.abs(np.where(np.arange(len(height)) == back, 0, height)).argmax()
    if not (15 <= abs(depth[back]) <= 130 and 3 <= abs(height[up]) <= 60) or back == up:
        raise InputError(
            f"{path}: implausible units, or sensors mixed up: read as mm, the lips are {abs(height[up]):.3g} apart and "
            f"the tongue's rear is {abs(depth[back]):.3g} behind them. An EST track must be in 0.01 mm, and a table "
            "in mm or named as 'TTx (cm)'"
        )
    return {name: each[:, [back, up]] * np.sign([depth[back], height[up]]) for name, each in sensors.items()}
