"""Recordings of people beside their imitations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lightning
from torch import Tensor

from vocallearn.formats.audio import normalise, write_audio
from vocallearn.report import figures
from vocallearn.report.page import Page, Sound
from vocallearn.report.tensorboard import log_settings
from vocallearn.simulators import Synthesizer
from vocallearn.storage import write_json

_SHOWN_SECONDS = 60


def add_recording(
    page: Page, name: str, sounds: Mapping[str, Tensor], voice: Synthesizer, articulation: Tensor | None = None
) -> None:
    """Players and spectrograms for each of `sounds`, and the `(time, 30)` articulation of the last."""
    samples = min(_SHOWN_SECONDS * voice.sample_rate, *map(len, sounds.values()))
    page.section(name, f"The first {_SHOWN_SECONDS} s." if samples == _SHOWN_SECONDS * voice.sample_rate else "")
    clips = {label: audio[:samples].to(voice.limits.device) for label, audio in sounds.items()}
    page.table([], [[Sound(audio, voice.sample_rate, label) for label, audio in clips.items()]])
    spectra = {label: voice.mfcc.mel(audio[None]) for label, audio in clips.items()}
    page.figure(figures.spectrograms(spectra, [""]), "Mel spectrograms")
    if articulation is not None:
        page.figure(figures.trajectories({"imitation": articulation[: samples // voice.hop + 1]}), "Articulation")


class RecordingResults(lightning.Callback):
    """Logs each iteration of refinement on recordings, and after the last writes the audio and the report."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.folder, self.settings = folder, settings

    def on_train_epoch_end(self, trainer: Any, task: Any) -> None:
        if not trainer.is_global_zero:
            return
        step, scores = trainer.current_epoch, task.history[-1]
        data, rate = trainer.datamodule, task.voice.sample_rate
        trainer.logger.log_metrics(scores, step)
        for index, audio in enumerate(task.stages["after"][:4]):
            trainer.logger.experiment.add_audio(f"{index}/imitation", normalise(audio).cpu(), step, rate)
        print(
            f"Iteration {step}, held-out recordings: " + ", ".join(f"{k} {v:.4f}" for k, v in scores.items()),
            flush=True,
        )
        if step + 1 < trainer.max_epochs:
            return
        log_settings(trainer.logger, self.settings, scores)
        page = Page(
            "Refinement on recordings", "One pass on held-out recordings. They have no labels, so there is no listener."
        )
        page.table(
            ["iteration", *scores], ([i, *(f"{v:.4f}" for v in each.values())] for i, each in enumerate(task.history))
        )
        if data.problems:
            page.listing(f"Left out: {len(data.problems)} files", "\n".join(data.problems))
        for index, path in enumerate(data.held_out):
            sounds = {"original": data.audio(path)} | {stage: each[index] for stage, each in task.stages.items()}
            add_recording(page, path.name, sounds, task.voice)
            for stage in task.stages:
                write_audio(self.folder / "audio" / stage / f"{index:02}-{path.stem}.wav", sounds[stage], rate)
        page.write(self.folder / "report.html")
        iterations = [each | {"consonant_accuracy": None, "vowel_accuracy": None} for each in task.history]
        write_json(self.folder / "metrics.json", scores | {"iterations": iterations, "problems": data.problems})
