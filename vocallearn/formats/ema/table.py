"""EMA as CSV: a column of times and one for each channel."""

from pathlib import Path

from vocallearn.errors import InputError
from vocallearn.formats.ema.est_track import Track
from vocallearn.formats.spreadsheet import read_time_series

_MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "m": 1000}


def read_table(path: Path) -> Track:
    """A name may end in its unit. An empty cell or NaN is a dropout."""
    table = read_time_series(path, lambda name: name.endswith(("x", "y")))
    if unknown := set(table.units) - set(_MILLIMETRES):
        raise InputError(f"{path}: positions cannot be in '{unknown.pop()}'; give them in mm, cm or m")
    return Track(table.times, table.values * [_MILLIMETRES[unit] for unit in table.units], table.names)
