"""What TensorBoard shows of an imitation run. Each member of an ensemble has its own logger."""

from collections.abc import Mapping
from typing import Any

import lightning
from lightning.pytorch.loggers import TensorBoardLogger

from vocallearn.formats.audio import normalise
from vocallearn.report import figures
from vocallearn.report.imitation import SCORES, measured, sample_syllables, shown


def flatten(nested: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        inner = flatten(value, separator) if isinstance(value, Mapping) else {None: value}
        flat |= {key if name is None else f"{key}{separator}{name}": item for name, item in inner.items()}
    return flat


def log_settings(logger: TensorBoardLogger, settings: Mapping[str, Any], scores: Mapping[str, float]) -> None:
    """Fill the HParams tab: a run's settings beside its final scores."""
    plain = {key: value if isinstance(value, int | float) else str(value) for key, value in flatten(settings).items()}
    logger.log_hyperparams(plain, {f"final/{name}": value for name, value in scores.items()})


class ImitationMonitor(lightning.Callback):
    """After each iteration: one printed line, curves, and sounds, spectrograms and movements of a sample."""

    def on_train_epoch_end(self, trainer: lightning.Trainer, task: Any) -> None:
        if trainer.is_global_zero:
            for member, logger in enumerate(trainer.loggers):
                self._log(logger, task, trainer.datamodule, member)  # type: ignore[attr-defined]
            members = task.history[-1]
            means = {
                name: sum(m.get("unseen", m)[name] for m in members) / len(members) for name in measured(members[0])
            }
            group = "unseen" if "unseen" in members[0] else "all"
            scores = ", ".join(f"{SCORES[name]} {shown(name, value)}" for name, value in means.items())
            print(f"Iteration {trainer.current_epoch}, {group} syllables: {scores}", flush=True)

    def _log(self, logger: Any, task: Any, data: Any, member: int) -> None:
        latest = task.stages["after"]
        step, writer, scores = len(task.history) - 1, logger.experiment, task.history[-1][member]
        for name in measured(scores):
            writer.add_scalar(f"{name}/all", scores[name], step)
            for group in scores.keys() & {"trained", "unseen"}:
                writer.add_scalar(f"{name}/{group}", scores[group][name], step)
        for name, value in task.exam.scorer.baselines.items():
            writer.add_scalar(f"baselines/{name}", value, step)

        chosen = sample_syllables(data.corpus)
        names = [data.corpus.names[index] for index in chosen]
        sounds = {"tutor": latest.goals.audio[chosen], "imitation": latest.audio[member, chosen]}
        for speaker, batch in sounds.items():
            for name, audio in zip(names, batch, strict=True):
                writer.add_audio(f"{name}/{speaker}", normalise(audio).cpu(), step, task.exam.voice.sample_rate)
        spectra = {speaker: task.exam.voice.mfcc.mel(batch) for speaker, batch in sounds.items()}
        writer.add_figure("spectrograms", figures.spectrograms(spectra, names), step)
        tutor = data.corpus.load([data.goal_takes(step)[chosen[0]]]).articulation[0]
        curves = {"tutor": tutor, "imitation": latest.articulation[member, chosen[0]]}
        writer.add_figure(f"trajectories/{names[0]}", figures.trajectories(curves), step)
        writer.flush()
