"""CSV as spreadsheets save it, and CSV that they open safely."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vocallearn.errors import InputError
from vocallearn.formats.text import numbered_lines, parse_number, read_text
from vocallearn.storage import write_atomically

_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3}
_UNITS = ("s", "sec", "ms", "mm", "cm", "m")
_WITH_UNIT = re.compile(rf"(.*?)[ _(\[/]+({'|'.join(_UNITS)})[)\]]?")
_COMMENTED_HEADER = re.compile(r"^#(?=.*\bTT.?x)", re.IGNORECASE | re.MULTILINE)  # as numpy.savetxt writes it
_TIME = ("time", "t")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class TimeSeries(NamedTuple):
    times: np.ndarray  # (rows,) s
    values: np.ndarray  # (rows, columns), NaN in an empty cell
    names: list[str]  # in lower case
    units: list[str]  # of length, as named in the header; else empty
    lines: list[int]  # each row's number in the file


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_as_text(cell) for cell in row] for row in chain([header], rows))
    write_atomically(path, buffer.getvalue())


def write_records(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    """A column for each key of any record."""
    header = list(dict.fromkeys(key for record in records for key in record))
    write_csv(path, header, ([record.get(key, "") for key in header] for record in records))


def write_time_series(
    path: Path, names: Sequence[str], values: np.ndarray, rate: float, decimals: int, start: float = 0
) -> None:
    """A column `time` in seconds, and one for each of the `(rows, names)` values. NaN is an empty cell."""
    rows = ([x if x == x else "" for x in row.astype(float).round(decimals).tolist()] for row in values)
    write_csv(path, ["time", *names], ([round(float(start) + index / rate, 6), *row] for index, row in enumerate(rows)))


def read_time_series(path: Path, wanted: Callable[[str], bool], rows: int | None = None) -> TimeSeries:
    """The columns whose names are `wanted`. The header is the first row with `time`, and fixes the separator.

    Units may stand in it, or in a row of their own below it.
    """
    lines = numbered_lines(_COMMENTED_HEADER.sub("", read_text(path, errors="replace"), count=1), path, strip=False)
    try:
        for index, (_, line) in enumerate(lines[:50]):
            for separator in ",;\t| ":
                columns = [
                    _name_and_unit(cell)
                    for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                ]
                names, body = [name for name, _ in columns], lines[index + 1 :]
                if len(names) > 1 and set(names) & set(_TIME) and (separator != " " or any(map(wanted, names))):
                    below = [cell.strip(' "[]()').lower() for cell in body[0][1].split(separator)] if body else []
                    if any(below) and all(cell in ("", *_UNITS) for cell in below):
                        below += [""] * len(columns)
                        columns, body = [(n, unit or x) for (n, unit), x in zip(columns, below, strict=False)], body[1:]
                    return _read_rows(path, body[:rows], separator, columns, wanted)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error})") from None
    raise InputError(f"{path}: has no header row with a 'time' column, separated by commas, semicolons or tabs")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _name_and_unit(cell: str) -> tuple[str, str]:
    name = cell.strip().strip('"').lower()
    return (match[1], match[2]) if (match := _WITH_UNIT.fullmatch(name)) else (name, "")


def _read_rows(
    path: Path,
    lines: list[tuple[int, str]],
    separator: str,
    columns: list[tuple[str, str]],
    wanted: Callable[[str], bool],
) -> TimeSeries:
    while not columns[-1][0]:
        columns = columns[:-1]
    names, units = zip(*columns, strict=True)
    time = names.index("time" if "time" in names else "t")
    if units[time] not in _SECONDS:
        raise InputError(f"{path}: its times are in '{units[time]}'; give them in s or ms")
    used = [index for index, name in enumerate(names) if wanted(name)]
    values, pointed, grouped = array("d"), False, ""
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if len(cells) < len(columns) or any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(
                f"{path}, line {number}: truncated or damaged: {len(cells)} cells under {len(columns)} columns"
            )
        for index in (time, *used):
            cell, where = cells[index], f"{path}, column {names[index]}, line {number}"
            values.append(parse_number(cell, where, gaps=True))
            pointed |= "." in cell
            if not grouped and "," in cell and _THOUSANDS.fullmatch(cell.strip()):
                grouped = f"{where}: '{cell}'"
    if pointed and grouped:
        raise InputError(
            f"{grouped} has a comma where other cells have decimal points; save it without grouping digits"
        )
    table = np.reshape(values, (-1, 1 + len(used)))
    if len(blank := np.flatnonzero(np.isnan(table[:, 0]))):
        raise InputError(f"{path}, line {lines[blank[0]][0]}: its time is missing")
    kept = [names[index] for index in used], [units[index] for index in used]
    return TimeSeries(table[:, 0] * _SECONDS[units[time]], table[:, 1:], *kept, [number for number, _ in lines])
