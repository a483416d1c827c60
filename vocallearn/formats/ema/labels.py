"""Phone labels: MOCHA-TIMIT's `.lab` and Praat's TextGrid."""

import re
from pathlib import Path

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from vocallearn.errors import InputError
from vocallearn.formats.ema.channels import Phone
from vocallearn.formats.text import check_file, numbered_lines, parse_number, read_text

_MAX_BYTES = 10 * 2**20


def read_lab(path: Path) -> list[Phone]:
    """Lines of `start end phone`, in seconds; a title or header above them is skipped."""
    phones: list[Phone] = []
    for number, line in numbered_lines(read_text(path, _MAX_BYTES), path):
        fields = [field.strip('",') for field in re.split(r"[\s;]+" if re.search(r"[\s;]", line) else ",", line)]
        if not phones and fields[0][:1].isalpha():
            continue
        where = f"{path}, line {number}"
        if len(fields := [field for field in fields if field]) != 3:
            raise InputError(f"{where}: expected 'start end phone'")
        phones.append(Phone(parse_number(fields[0], where), parse_number(fields[1], where), fields[2]))
        if not 0 <= phones[-1].start <= phones[-1].end:
            raise InputError(f"{where}: the times must be seconds with 0 <= start <= end")
    if not phones:
        raise InputError(f"{path}: has no lines of 'start end phone'")
    return sorted(phones)


def read_textgrid(path: Path) -> list[Phone]:
    """The intervals of the tier whose name says that it holds phones, or of the only interval tier."""
    check_file(path, _MAX_BYTES)
    try:
        grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    except (PraatioException, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a TextGrid as Praat writes it, with decimal points ({error})") from None
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    chosen = [tier for tier in tiers if re.search("phon|seg|^mau$", tier.name, re.IGNORECASE)] or tiers
    if len(chosen) != 1:
        raise InputError(f"{path}: name exactly one interval tier 'phones'; it has {[tier.name for tier in tiers]}")
    return [Phone(start, end, label.strip()) for start, end, label in chosen[0].entries]
