"""Many runs on one page."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from vocallearn.evaluation.sweep import Replicate, mean_and_sd
from vocallearn.report import figures
from vocallearn.report.page import Page

Conditions = Sequence[tuple[Mapping[str, Any], Sequence[Replicate]]]
_MOST_MEASURES, _LABEL = 4, 60  # in a figure; characters of a condition's label


def summary_table(conditions: Conditions) -> tuple[list[str], list[list[str]]]:
    """A row for each condition: mean ± SD over its n replicates."""
    measures, rows = _measures(conditions), []
    for levels, runs in conditions:
        cells = {
            name: f"{mean:.4g}" + ("" if sd is None else f" ± {sd:.2g}")
            for name, (mean, sd) in mean_and_sd([x.scores for x in runs]).items()
        }
        rows.append([*levels.values(), str(len(runs)), *(cells.get(name, "") for name in measures)])
    return [*conditions[0][0], "n", *measures], rows


def sweep_figures(conditions: Conditions) -> dict[str, Figure]:
    """Final scores, and learning curves if the runs have any."""
    measures = _measures(conditions)[:_MOST_MEASURES]
    labels = [", ".join(f"{key.split('.')[-1]}={x}" for key, x in levels.items())[-_LABEL:] for levels, _ in conditions]
    scores, (points,) = figures.panels(1, len(measures), 1.2 + 0.3 * len(conditions), sharey=True)
    curves, (lines,) = figures.panels(1, len(measures), 3 + 0.1 * len(conditions))
    for place, ((_, runs), label, colour) in enumerate(zip(conditions, labels, cycle(figures.COLOURS), strict=False)):
        final = mean_and_sd([each.scores for each in runs])
        steps = [mean_and_sd(records) for records in zip(*(each.curve for each in runs), strict=False)]
        for name, dots, line in zip(measures, points, lines, strict=True):
            if name in final:
                values = [each.scores[name] for each in runs if name in each.scores]
                dots.plot(values, [place] * len(values), ".", color=figures.GREY)
                dots.errorbar(final[name][0], place, xerr=final[name][1], marker="o", color=colour, capsize=3)
            if steps and name in steps[0]:
                mean, sd = np.array([(each[name][0], each[name][1] or 0) for each in steps]).T
                line.plot(mean, "o-", color=colour, ms=3, label=label.replace("$", r"\$"))
                line.fill_between(range(len(mean)), mean - sd, mean + sd, color=colour, alpha=0.2, lw=0)
            dots.set_xlabel(name)
            line.set(xlabel="iteration", ylabel=name)
            line.xaxis.set_major_locator(MaxNLocator(integer=True))
    points[0].set_yticks(range(len(labels)), labels, parse_math=False)
    if not lines[0].lines:
        return {"scores": scores}
    curves.legend(*lines[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    return {"scores": scores, "learning_curves": curves}


def sweep_report(conditions: Conditions, drawn: Mapping[str, Figure]) -> Page:
    page = Page("Sweep", "Mean ± standard deviation over n replicates, which are seeds and the members of ensembles.")
    page.table(*summary_table(conditions))
    for name, figure in drawn.items():
        page.figure(figure, name.replace("_", " "))
    return page


def _measures(conditions: Conditions) -> list[str]:
    return list(dict.fromkeys(name for _, runs in conditions for each in runs for name in each.scores))
