"""Many runs as one table, in which seeds are replicates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from vocallearn.evaluation.summaries import flatten, member_settings, numbers

_NO_FACTOR = ("out", "export", "objective", "format_version", "workers", "task", "trainer")


@dataclass
class Replicate:
    """A run, or one member of its ensemble."""

    run: str
    member: str
    settings: dict[str, Any]
    split: str
    scores: dict[str, float]
    curve: list[dict[str, float]]  # the scores at each iteration


def replicates(run: str, config: Mapping[str, Any], metrics: Mapping[str, Any]) -> list[Replicate]:
    members, split, found = metrics.get("members", [metrics]), metrics["split"], []
    for each in members:
        settings = flatten(config) | (member_settings(each["name"]) if len(members) > 1 else {})
        curve = [numbers(scores.get(split, scores)) for scores in each.get("iterations", ())]
        found.append(Replicate(run, each.get("name", ""), settings, split, numbers(each), curve))
    return found


def factors(runs: Sequence[Replicate]) -> list[str]:
    """The settings that differ, seeds aside. Of those that a config copies from one place to others, the shortest."""
    columns: dict[tuple[str, ...], str] = {}
    for key in sorted({key for each in runs for key in each.settings}, key=lambda key: (key.count("."), key)):
        parts, values = key.split("."), tuple(str(each.settings.get(key)) for each in runs)
        if len(set(values)) > 1 and parts[0] not in _NO_FACTOR and parts[-1] not in ("seed", "workers"):
            columns.setdefault((parts[-1], *values), key)
    return list(columns.values())


def conditions(runs: Sequence[Replicate]) -> list[tuple[dict[str, Any], list[Replicate]]]:
    """Each combination of the factors and the split, with its replicates."""
    names, groups = factors(runs), defaultdict(list)
    for each in runs:
        groups[*(str(each.settings.get(name, "")) for name in names), each.split].append(each)
    return [(dict(zip([*names, "split"], levels, strict=True)), group) for levels, group in groups.items()]


def mean_and_sd(records: Sequence[Mapping[str, float]]) -> dict[str, tuple[float, float | None]]:
    """The sample standard deviation is None for one record."""
    names = dict.fromkeys(name for each in records for name in each)
    columns = {name: [each[name] for each in records if name in each] for name in names}
    return {name: (fmean(values), stdev(values) if len(values) > 1 else None) for name, values in columns.items()}
