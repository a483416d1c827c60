"""Phone labels: Praat's TextGrid, TIMIT's `.phn`, and the `.lab` of MOCHA-TIMIT, HTK and xlabel."""

import re
from pathlib import Path
from statistics import median

import parselmouth
from parselmouth.praat import call

from vocallearn.errors import InputError
from vocallearn.formats.ema.channels import Phone
from vocallearn.formats.text import MAX_SECONDS, check_file, file_beside, numbered_lines, parse_number, read_text

_MAX_BYTES = 10 * 2**20
_TIMIT_RATE, _HTK_RATE, _SHORTEST_HTK = 16_000, 10**7, 50_000  # ticks a second; ticks of a usual phone
_PHONE_TIERS = (r"(.* - )?phones?", "mau", ".*phone[ts].*", ".*(phon|seg).*", "(?!.*(word|ort|utt|sent|note)).*")


def labels_beside(path: Path) -> list[Phone]:
    """A TextGrid comes first, since the Montreal Forced Aligner's `.lab` is a transcript."""
    if (labels := file_beside(path, (".TextGrid", ".phn", ".lab"))) is None:
        raise InputError(f"{path}: has no .lab, .phn or .TextGrid beside it")
    return (read_textgrid if labels.suffix.lower() == ".textgrid" else read_lab)(labels)


def read_lab(path: Path) -> list[Phone]:
    """Lines of `start end phone`, or after xlabel's line `#` of `end colour phone`. A title is skipped."""
    text = read_text(path, _MAX_BYTES)
    rows: list[Phone] = []
    for number, line in numbered_lines(text, path):
        fields = [field.strip('",') for field in re.split(r"[\s;]+" if re.search(r"[\s;]", line) else ",", line)]
        if not rows and not re.match(r"[-+.\d]", fields[0]):
            continue
        where = f"{path}, line {number}"
        if len(fields := [field for field in fields if field]) < 3:
            raise InputError(f"{where}: expected 'start end phone'")
        rows.append(Phone(parse_number(fields[0], where), parse_number(fields[1], where), fields[2]))
    if not rows:
        raise InputError(f"{path}: has no lines of 'start end phone'")
    if re.search(r"^#\s*$", text, re.MULTILINE) and rows[0].start > 0 and all(row.end.is_integer() for row in rows):
        rows = [
            Phone(start, row.start, row.label) for start, row in zip([0, *(x.start for x in rows)], rows, strict=False)
        ]
    elif path.suffix.lower() == ".phn":
        rows = [Phone(start / _TIMIT_RATE, end / _TIMIT_RATE, label) for start, end, label in rows]
    elif median(end - start for start, end, _ in rows) >= _SHORTEST_HTK:
        centre = re.compile(r"(?:[^-]+-)?([^+]+)(?:\+.*)?")  # of a triphone, left-centre+right
        rows = [Phone(start / _HTK_RATE, end / _HTK_RATE, centre.sub(r"\1", label)) for start, end, label in rows]
    if wrong := [row for row in rows if not 0 <= row.start <= row.end <= MAX_SECONDS or row.end - row.start > 30]:
        raise InputError(
            f"{path}: '{wrong[0].label}' runs from {wrong[0].start:g} to {wrong[0].end:g}; times must be seconds"
        )
    return sorted(rows)


def read_textgrid(path: Path) -> list[Phone]:
    """The labelled intervals of the tier whose name says best that it holds phones. Praat itself reads the file."""
    check_file(path, _MAX_BYTES)
    try:
        grid = parselmouth.read(str(path))
        numbers = [n for n in range(1, call(grid, "Get number of tiers") + 1) if call(grid, "Is interval tier", n)]
        tiers = {n: call(grid, "Get tier name", n) for n in numbers}
    except parselmouth.PraatError as error:
        raise InputError(f"{path}: not a TextGrid that Praat opens ({str(error).splitlines()[0]})") from None
    matches = ([n for n, name in tiers.items() if re.fullmatch(each, name.strip().lower())] for each in _PHONE_TIERS)
    if len(chosen := next(filter(None, matches), [])) != 1:
        raise InputError(f"{path}: name exactly one interval tier 'phones'; it has {list(tiers.values())}")
    queries = "Get start time of interval", "Get end time of interval", "Get label of interval"
    intervals = range(1, call(grid, "Get number of intervals", chosen[0]) + 1)
    phones = (Phone(*(call(grid, query, chosen[0], each) for query in queries)) for each in intervals)
    return [each._replace(label=each.label.strip()) for each in phones if each.label.strip()]
