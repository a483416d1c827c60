"""The one callback: it shows a task's progress, and writes its run directory."""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.callbacks import Checkpoint

from vocallearn.checkpoint import CHECKPOINT
from vocallearn.evaluation.summaries import flatten, member_settings, numbers
from vocallearn.formats.audio import write_audio
from vocallearn.formats.metrics import METRICS, write_metrics
from vocallearn.formats.spreadsheet import write_records
from vocallearn.rates import SAMPLE_RATE
from vocallearn.report import (
    crossval_page,
    ear_page,
    perturbation_page,
    speech_page,
    syllable_page,
    tracking_page,
    tube_page,
)
from vocallearn.report.board import BoardLogger, job_name

REPORT, UTTERANCES = "report.html", "utterances.csv"
SECONDS_BETWEEN_CHECKPOINTS = 120
# By the kind of task. Each has `progress(latest, loggers)`, which returns a line to print, and `page(title, results)`.
_PAGES: dict[str, Any] = {
    "syllables": syllable_page,
    "speech": speech_page,
    "cross_validation": crossval_page,
    "perturbation": perturbation_page,
    "tracking": tracking_page,
    "tube": tube_page,
    "ear": ear_page,
}


class RunDirectory(Checkpoint):
    """A checkpoint after each epoch; at the end the report, sounds and export, and last of all `metrics.json`.

    Give the Trainer `logger` to have its curves in the same place.

    Args:
        settings: for TensorBoard's HParams tab.
        swept: what sets this run apart in its sweep. It names the run in TensorBoard, and stands in for `settings`.
    """

    def __init__(
        self,
        folder: str | Path,
        title: str = "A run",
        settings: Mapping[str, Any] | None = None,
        export: bool = False,
        swept: Mapping[str, Any] | None = None,
    ) -> None:
        self.folder = Path(folder)
        self.title = title
        self.settings = dict(settings or {})
        self.export = export
        self.swept = dict(swept or {})
        self.logger = BoardLogger(self.folder, self.swept)
        self._member_loggers: list[BoardLogger] = []
        self._shown = 0  # entries of the task's history

    def on_fit_start(self, trainer: Any, task: Any) -> None:
        self._shown = len(task.history)
        settings = self.swept or flatten(self.settings)
        members = task.learner.members if hasattr(task, "learner") else []
        if len(members) > 1:
            self._member_loggers = [BoardLogger(self.folder, self.swept, name) for name in members]
            for logger, name in zip(self._member_loggers, members, strict=True):
                logger.log_settings(settings | member_settings(name))
        else:
            self._member_loggers = [self.logger]
            self.logger.log_settings(settings)

    def on_train_start(self, trainer: Any, task: Any) -> None:
        self._step = trainer.global_step
        self._saved_at = time.monotonic()
        self.on_train_epoch_end(trainer, task)

    def on_train_batch_end(self, trainer: Any, task: Any, *_: Any) -> None:
        """A task that descends is also saved within an epoch, between two steps of its optimiser."""
        if task.automatic_optimization and trainer.global_step != self._step:
            self._step = trainer.global_step
            due = time.monotonic() - self._saved_at >= SECONDS_BETWEEN_CHECKPOINTS
            if trainer.strategy.broadcast(due):
                self._save(trainer)

    def _save(self, trainer: Any) -> None:
        trainer.save_checkpoint(self.folder / CHECKPOINT, weights_only=False)
        self._saved_at = time.monotonic()

    def on_train_epoch_end(self, trainer: Any, task: Any) -> None:
        if len(task.history) > self._shown:
            self._shown = len(task.history)
            if trainer.is_global_zero:
                line = _PAGES[task.kind].progress(task.progress(), self._member_loggers)
                print(f"[{job_name(self.swept)}] {line}" if self.swept else line, flush=True)
                for logger in self._member_loggers:
                    logger.experiment.flush()
            self._save(trainer)

    def on_fit_end(self, trainer: Any, task: Any) -> None:
        self.on_train_epoch_end(trainer, task.to(trainer.strategy.root_device))
        results = task.results()
        if not trainer.is_global_zero:
            return
        self._log_final_scores(results.metrics)
        for stage, sounds in results.sounds.items():
            for index, (name, audio) in enumerate(sounds.items()):
                stem = re.sub(r"[^\w@ -]", "", Path(name).stem)[:50]
                write_audio(self.folder / "audio" / stage / f"{index:02}-{stem}.wav", audio, SAMPLE_RATE)
        if results.utterances:
            write_records(self.folder / UTTERANCES, results.utterances)
        _PAGES[results.kind].page(self.title, results).write(self.folder / REPORT)
        if self.export:
            task.export(self.folder)
        write_metrics(self.folder / METRICS, results.metrics)

    def _log_final_scores(self, metrics: Mapping[str, Any]) -> None:
        for logger, member in zip(self._member_loggers, metrics.get("members", [metrics]), strict=True):
            logger.log_metrics({f"final/{metrics['split']}/{name}": value for name, value in numbers(member).items()})
            logger.finalize("success")
