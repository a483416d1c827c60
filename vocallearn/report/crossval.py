"""The report of a cross-validation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import lightning
import numpy as np

from vocallearn.report import figures
from vocallearn.report.page import Page
from vocallearn.report.tensorboard import log_settings
from vocallearn.storage import write_json

COLUMNS = {
    "forward_training_mse": "forward, training",
    "forward_mse": "forward, held out",
    "inverse_training_mse": "inverse, training",
    "inverse_mse": "inverse, held out",
    "consonant_accuracy": "consonants",
    "vowel_accuracy": "vowels",
}


def with_spread(values: Sequence[float], form: str = ".4f") -> str:
    """The mean and, for several values, their standard deviation."""
    return f"{fmean(values):{form}}" + (f" ± {stdev(values):{form}}" if len(values) > 1 else "")


def score_cells(result: Mapping[str, Any]) -> list[str]:
    return [with_spread(result[name], ".4f" if "mse" in name else ".0%") if name in result else "" for name in COLUMNS]


class CrossValidationResults(lightning.Callback):
    """`members` holds the settings of each learner's members by name, in the order of the trainer's loggers."""

    def __init__(self, folder: Path, members: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> None:
        self.folder, self.members = folder, members

    def on_train_epoch_end(self, trainer: Any, task: Any) -> None:
        if not trainer.is_global_zero or trainer.current_epoch + 1 != trainer.max_epochs:
            return
        loggers, results = iter(trainer.loggers), dict(zip(self.members, task.history, strict=True))
        for model, result in results.items():
            for index, (settings, logger) in enumerate(zip(self.members[model].values(), loggers, strict=False)):
                log_settings(
                    logger,
                    settings,
                    {name: result[name][index] for name in COLUMNS if index < len(result.get(name, ()))},
                )
        headline = {
            f"{model}_{name}": fmean(result[name])
            for model, result in results.items()
            for name in COLUMNS
            if name in result
        }
        models = {model: {"members": list(self.members[model])} | result for model, result in results.items()}
        _report(models, task.ridges, task.scorer.baselines).write(self.folder / "report.html")
        write_json(
            self.folder / "metrics.json",
            headline | {"models": models, "ridges": task.ridges, "baselines": task.scorer.baselines},
        )


def _report(models: Mapping[str, Any], ridges: Sequence[float], baselines: Mapping[str, float]) -> Page:
    page = Page(
        "Leave-one-syllable-out cross-validation",
        "Table I of Philippsen et al. 2014: mean ± deviation over the members.",
    )
    page.table(["", *COLUMNS.values()], ([model, *score_cells(result)] for model, result in models.items()))
    page.tiles({name.replace("_", " "): f"{value:.4f}" for name, value in baselines.items() if "mse" in name})
    if ridges:
        page.section(
            "Along the ridge",
            "Held-out errors. The inverse model's is in articulation here, since that needs no synthesis.",
        )
        figure, axes = figures.panels(1, 2)
        for each, measure in zip(axes.flat, ("forward_mse", "articulatory_mse"), strict=True):
            for model, result in models.items():
                each.loglog(ridges, np.mean(result["path"][measure], 1), "o-", label=model)
            each.set(xlabel="ridge", title=measure)
        axes[0, 0].legend(frameon=False)
        page.figure(figure, "Errors against the ridge")
    page.section("Members")
    page.table(
        ["model", "member", "forward MSE", "articulatory MSE"],
        (
            [model, name, f"{forward:.4f}", f"{inverse:.4f}"]
            for model, result in models.items()
            for name, forward, inverse in zip(
                result["members"], result["forward_mse"], result["articulatory_mse"], strict=True
            )
        ),
    )
    return page
