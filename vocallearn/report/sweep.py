"""Many runs on one page."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from vocallearn.report import figures
from vocallearn.report.page import Page

_MOST_PLOTS = 4  # of settings, and of measures


def sweep_report(settings: Sequence[str], measures: Sequence[str], table: Sequence[Sequence[Any]]) -> Page:
    """Each row of `table` is a run's name, its `settings` and its `measures`."""
    page = Page("Sweep", "The settings that differ between the runs, and each run's final scores.")
    header = ["run", *settings, *measures]
    across = ([name for name in settings if name != "seed"] or list(settings) or ["run"])[:_MOST_PLOTS]
    if measures:
        figure, axes = figures.panels(len(across), min(len(measures), _MOST_PLOTS))
        for line, setting in zip(axes, across, strict=True):
            for each, measure in zip(line, measures, strict=False):
                groups = defaultdict(list)
                for row in table:
                    if (score := row[header.index(measure)]) != "":
                        groups[str(row[header.index(setting)])].append(score)
                for place, scores in enumerate(groups.values()):
                    each.plot([place] * len(scores), scores, ".", color=figures.GREY)
                each.plot([fmean(scores) for scores in groups.values()], "_-", color=figures.BLUE, ms=12)
                each.set_xticks(
                    range(len(groups)), [name[-24:] for name in groups], rotation=30, ha="right", parse_math=False
                )
                each.set_xlabel(setting, parse_math=False)
                each.set_title(measure, fontsize=10, parse_math=False)
        page.figure(figure, "Scores against settings: runs, and their mean")
    page.table(header, ([f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row] for row in table))
    return page
