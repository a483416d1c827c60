"""Articulation as CSV, to edit in a spreadsheet: `time`, and a named column for each parameter."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.spreadsheet import read_time_series
from vocallearn.formats.text import MAX_SECONDS


def read_parameter_table(path: Path, names: Sequence[str], rate: float) -> Tensor:
    """`(time, names)` at `rate` Hz from the first row's time on, linear between rows. Other columns are ignored.

    Rows need not be evenly spaced, so a sound can be stretched by changing the times alone.
    """
    wanted = [name.lower() for name in names]
    table = read_time_series(path, wanted.__contains__)
    if odd := [name for name in names if table.names.count(name.lower()) != 1]:
        raise InputError(f"{path}: needs exactly one column for each parameter, which is not so for {', '.join(odd)}")
    if named := [name for name, unit in zip(table.names, table.units, strict=True) if unit]:
        raise InputError(f"{path}: the column {named[0].upper()} names a unit; values are in VocalTractLab's own")
    cells = np.column_stack([table.times, table.values[:, [table.names.index(name) for name in wanted]]])
    if len(empty := np.argwhere(np.isnan(cells))):
        row, column = empty[0]
        raise InputError(f"{path}, line {table.lines[row]}: {['time', *names][column]} has no value")
    if len(backwards := np.flatnonzero(np.diff(table.times) <= 0)):
        raise InputError(f"{path}, line {table.lines[backwards[0] + 1]}: its time is not later than the row above's")
    seconds = np.ptp(table.times) if len(cells) else 0
    if not 0.0099 <= seconds <= MAX_SECONDS:
        raise InputError(f"{path}: lasts {seconds:g} s, outside 0.01 to {MAX_SECONDS} s")
    moments = table.times[0] + np.arange(round(seconds * rate) + 1) / rate
    return torch.from_numpy(np.stack([np.interp(moments, table.times, each) for each in cells.T[1:]], 1))
