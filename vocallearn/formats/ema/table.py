"""EMA as a table: a column of times, and one for each axis of each sensor. VocalTractLab's export is one too."""

import re
from collections.abc import Collection
from pathlib import Path

from vocallearn.errors import InputError
from vocallearn.formats.ema.channels import Track
from vocallearn.formats.spreadsheet import read_time_series

_MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "m": 1000}


def plain_name(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def read_table(path: Path, sensors: Collection[str]) -> Track:
    """The columns of these `sensors`. A name may end in its unit. An empty cell or NaN is a dropout."""
    table = read_time_series(path, lambda name: plain_name(name)[:-1] in sensors and plain_name(name)[-1] in "xyz")
    if unknown := set(table.units) - set(_MILLIMETRES):
        raise InputError(f"{path}: positions cannot be in '{unknown.pop()}'; give them in mm, cm or m")
    return Track(table.times, table.values * [_MILLIMETRES[unit] for unit in table.units], table.names)
