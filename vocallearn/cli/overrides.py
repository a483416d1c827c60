"""The overrides of a command line."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from vocallearn.errors import InputError

# Their values are taken literally, since Hydra's grammar rejects ordinary file names.
_PATH_KEYS = ("out", "data.root", "data.noise", "speaker", "weights", "start_from", "ear.adapter", "practice.teacher")
_OPTIONAL_GROUPS = ("body", "logger")


def for_hydra(overrides: Sequence[str], sweep: bool) -> list[str]:
    """What users type, in Hydra's grammar."""
    quoted = [_quoted_null(_quoted_path(override)) for override in overrides]
    return list(_with_first_choices(quoted)) if sweep else quoted


def value_of(key: str, overrides: Sequence[str]) -> str | None:
    """As typed, in the last override of `key`."""
    values = [override.removeprefix(f"{key}=") for override in overrides if override.startswith(f"{key}=")]
    return values[-1] if values else None


def swept_values(of_the_sweep: Sequence[str], of_the_job: Sequence[str]) -> dict[str, Any]:
    """The job's value of each key in which the jobs of its sweep differ."""
    fixed = {override.key_or_group: not override.is_sweep_override() for override in _parsed(of_the_sweep)}
    swept = [override for override in _parsed(of_the_job) if not fixed.get(override.key_or_group)]
    return {override.key_or_group: _plain_value(override) for override in swept}


def escaped(path: str) -> str:
    """So that OmegaConf finds no reference in it."""
    return path.replace("${", r"\${")


def _quoted_path(override: str) -> str:
    key, _, value = override.partition("=")
    if key not in _PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return override
    path = escaped(str(Path(value).expanduser().absolute())).replace("'", r"\'")
    return f"{key}='{path}'"


def _quoted_null(override: str) -> str:
    """Hydra takes no `null` for a group, so those that may be left out have an empty option of that name."""
    key, _, value = override.partition("=")
    if "null" not in value.split(",") or not _is_group(key):
        return override
    if key not in _OPTIONAL_GROUPS:
        raise InputError(f"{override}: name one of its options, or leave {key} out")
    return f"{key}=" + ",".join("'null'" if choice == "null" else choice for choice in value.split(","))


def _with_first_choices(overrides: Sequence[str]) -> Iterator[str]:
    """Puts `model=elm` before `model=elm,conv`.

    Hydra first composes a sweep without its swept groups, and would refuse any key that only they bring.
    """
    for text, override in zip(overrides, _parsed(overrides), strict=True):
        if _is_group(override.key_or_group) and override.is_choice_sweep():
            yield f"{override.get_key_element()}={next(override.sweep_string_iterator())}"
        yield text


def _is_group(key: str) -> bool:
    return files("vocallearn.conf").joinpath(key).is_dir()


def _parsed(overrides: Sequence[str]) -> list[Override]:
    return OverridesParser.create().parse_overrides(list(overrides))


def _plain_value(override: Override) -> Any:
    value = override.value()
    return value if isinstance(value, int | float | str) else override.get_value_element_as_str()
