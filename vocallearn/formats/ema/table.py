"""EMA as CSV: a column of times and one for each channel."""

import csv
import re
from array import array
from pathlib import Path

import numpy as np

from vocallearn.errors import InputError
from vocallearn.formats.ema.est_track import Track
from vocallearn.formats.text import numbered_lines, parse_number, read_text

_UNITS = {"s": 1, "sec": 1, "ms": 1e-3, "mm": 1, "cm": 10, "m": 1000}  # to s and mm
_WITH_UNIT = re.compile(rf"(.*?)[ _(\[/]+({'|'.join(_UNITS)})[)\]]?")
_COMMENTED_HEADER = re.compile(r"^#(?=.*\bTT.?x)", re.IGNORECASE | re.MULTILINE)  # as numpy.savetxt writes it


def read_table(path: Path) -> Track:
    """The header is the first row with a `time` column; it fixes the separator. A name may end in its unit.

    An empty cell or NaN is a dropout.
    """
    lines = numbered_lines(_COMMENTED_HEADER.sub("", read_text(path), count=1), path, strip=False)
    try:
        for index, (_, line) in enumerate(lines[:50]):
            for separator in ",;\t|":
                columns = [_name_and_scale(cell) for cell in next(csv.reader([line], delimiter=separator))]
                if len(columns) > 1 and any(name in ("time", "t") for name, _ in columns):
                    return _read_rows(path, lines[index + 1 :], separator, columns)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error})") from None
    raise InputError(f"{path}: has no header row with a 'time' column, separated by commas, semicolons or tabs")


def _name_and_scale(cell: str) -> tuple[str, float]:
    name = cell.strip().strip('"').lower()
    return (match[1], _UNITS[match[2]]) if (match := _WITH_UNIT.fullmatch(name)) else (name, 1)


def _read_rows(path: Path, lines: list[tuple[int, str]], separator: str, columns: list[tuple[str, float]]) -> Track:
    while not columns[-1][0]:
        columns = columns[:-1]
    used = [index for index, (name, _) in enumerate(columns) if name in ("time", "t") or name.endswith(("x", "y"))]
    values = array("d")
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if len(cells) < len(columns) or any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(
                f"{path}, line {number}: truncated or damaged: {len(cells)} cells under {len(columns)} columns"
            )
        values.extend(parse_number(cells[index], f"{path}, line {number}", gaps=True) for index in used)
    names = [columns[index][0] for index in used]
    table = np.reshape(values, (-1, len(used))) * [columns[index][1] for index in used]
    return Track(table[:, names.index("time" if "time" in names else "t")], table, names)
