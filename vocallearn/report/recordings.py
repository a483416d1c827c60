"""Recordings of people beside their imitations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lightning
from torch import Tensor

from vocallearn.features.mel import ANALYSIS_RATE
from vocallearn.formats.audio import normalise, write_audio
from vocallearn.report import figures
from vocallearn.report.page import Page, Sound
from vocallearn.report.tensorboard import log_settings
from vocallearn.resampling import resample
from vocallearn.simulators import Synthesizer
from vocallearn.storage import write_json

_SHOWN_SECONDS = 60
_LOGGED = 4  # recordings in TensorBoard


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
    """Logs each iteration of refinement on running speech, and after the last writes the audio and the report."""

    def __init__(self, folder: Path, metrics_file: str, settings: Mapping[str, Any]) -> None:
        self.folder, self.metrics_file, self.settings = folder, metrics_file, settings

    def on_train_epoch_end(self, trainer: Any, task: Any) -> None:
        if not trainer.is_global_zero:
            return
        step, scores, latest = trainer.current_epoch, task.history[-1], task.stages["after"]
        trainer.logger.log_metrics(scores, step)
        writer, rate = trainer.logger.experiment, task.exam.voice.sample_rate
        for index, (goal, audio) in enumerate(zip(list(latest.goals.values())[:_LOGGED], latest.audio, strict=False)):
            writer.add_audio(f"{index}/original", normalise(goal.audio).cpu(), step, ANALYSIS_RATE)
            writer.add_audio(f"{index}/imitation", normalise(audio).cpu(), step, rate)
        writer.flush()
        print(f"Iteration {step}, held-out speech: " + ", ".join(f"{k} {v:.4f}" for k, v in scores.items()), flush=True)
        if step + 1 == trainer.max_epochs:
            log_settings(trainer.logger, self.settings, scores)
            self._write(task, getattr(trainer.datamodule, "problems", []))

    def _write(self, task: Any, problems: list[str]) -> None:
        scores, voice = task.history[-1], task.exam.voice
        page = Page(
            "Refinement on running speech",
            "One pass on held-out speech, spoken by VocalTractLab. These distances need no text; "
            "`vocallearn evaluate` says how many words are understood.",
        )
        rows = ([i, *(f"{each[name]:.4f}" for name in scores)] for i, each in enumerate(task.history))
        page.table(["iteration", *scores], rows)
        if problems:
            page.listing(f"Left out: {len(problems)} files", "\n".join(problems))
        for index, (name, goal) in enumerate(task.stages["after"].goals.items()):
            sounds = {stage: each.audio[index] for stage, each in task.stages.items()}
            for stage, audio in sounds.items():
                write_audio(
                    self.folder / "audio" / stage / f"{index:02}-{Path(name).stem}.wav", audio, voice.sample_rate
                )
            original = resample(goal.audio, ANALYSIS_RATE, voice.sample_rate)
            add_recording(page, name, {"original": original} | sounds, voice)
        page.write(self.folder / "report.html")
        iterations = [each | {"consonant_accuracy": None, "vowel_accuracy": None} for each in task.history]
        write_json(self.folder / self.metrics_file, scores | {"iterations": iterations, "problems": problems})
