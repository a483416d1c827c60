"""What an imitation run leaves in its directory when it ends."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import lightning

from vocallearn.formats.audio import write_audio
from vocallearn.report.imitation import imitation_report, measured
from vocallearn.report.tensorboard import log_settings
from vocallearn.storage import write_json


def averaged(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The mean of each number in nested mappings of one shape."""
    columns = {key: [record[key] for record in records] for key in records[0]}
    return {key: averaged(each) if isinstance(each[0], Mapping) else fmean(each) for key, each in columns.items()}


class ImitationResults(lightning.Callback):
    """Writes the audio, `report.html` and the metrics in the last epoch, before its checkpoint.

    `members` maps each member's name to its settings.
    """

    def __init__(self, folder: Path, metrics_file: str, title: str, members: Mapping[str, Mapping[str, Any]]) -> None:
        self.folder, self.metrics_file, self.title, self.members = folder, metrics_file, title, members

    def on_train_epoch_end(self, trainer: lightning.Trainer, task: Any) -> None:
        if not trainer.is_global_zero or trainer.current_epoch + 1 != trainer.max_epochs:
            return
        data = trainer.datamodule  # type: ignore[attr-defined]
        metrics, stages = self._metrics(task), task.stages
        for logger, settings, member in zip(trainer.loggers, self.members.values(), metrics["members"], strict=True):
            log_settings(logger, settings, {name: member[name] for name in measured(member)})  # type: ignore[arg-type]

        tutor = data.corpus.load(data.goal_takes(trainer.current_epoch))
        for stage, batch in ({"tutor": tutor.audio} | {name: each.audio[0] for name, each in stages.items()}).items():
            for index, (name, audio) in enumerate(zip(data.corpus.names, batch, strict=True)):
                path = self.folder / "audio" / stage / f"{index:02}-{name.replace(':', '')}.wav"
                write_audio(path, audio, task.exam.voice.sample_rate)
        page = imitation_report(self.title, metrics, stages, data.corpus, tutor.articulation)
        page.write(self.folder / "report.html")
        write_json(self.folder / self.metrics_file, metrics)

    def _metrics(self, task: Any) -> dict[str, Any]:
        members, stages = [], task.stages
        for index in range(len(self.members)):
            iterations = [scores[index] for scores in task.history]
            member: dict[str, Any] = {name: iterations[-1][name] for name in measured(iterations[-1])}
            if "before" in stages:
                member["listening_test"] = (
                    stages["after"].verdicts[index].compared_with(stages["before"].verdicts[index])
                )
            if "polished" in stages:
                member["polished"] = stages["polished"].scores[index]
            members.append((member, iterations))
        return averaged([member for member, _ in members]) | {
            "iterations": [averaged(scores) for scores in task.history],
            "baselines": task.exam.scorer.baselines,
            "listener": task.exam.scorer.listener_accuracy,
            "members": [
                {"name": name, **member, "iterations": iterations}
                for name, (member, iterations) in zip(self.members, members, strict=True)
            ],
        }
