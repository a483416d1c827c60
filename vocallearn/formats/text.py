"""Opening a user's file, with errors that name it."""

from pathlib import Path

from vocallearn.errors import InputError

MAX_TEXT_BYTES = 200 * 2**20


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse a file that is missing, empty or larger than `max_bytes`."""
    if not path.is_file():
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if size > max_bytes:
        raise InputError(f"{path}: {size / 2**20:.0f} MB is over the limit of {max_bytes / 2**20:.0f} MB")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """UTF-8 text, with or without a byte order mark, with any line ends."""
    check_file(path, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
