"""Refinement on a folder of recordings."""

from pathlib import Path

from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.errors import InputError
from vocallearn.nn import ensemble
from vocallearn.report.recordings import RecordingResults
from vocallearn.simulators.tube import tube_for
from vocallearn.tasks.checkpoint import CHECKPOINT
from vocallearn.tasks.human_tutor import RecordingRefinement
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner


def run(config: DictConfig, folder: Path) -> None:
    data, voice = build.instantiate(config.data), build.instantiate(config.voice)
    learner = Learner.load(
        folder if (folder / CHECKPOINT).exists() else config.start_from, speaker=voice.speaker.digest
    )
    voice.mfcc.floor_db = learner.floor_db
    learner.forward_model = ensemble([learner.forward_model])
    learner.inverse_model = ensemble([learner.inverse_model])
    task = RecordingRefinement(Imitator(learner, tube_for(voice, config.weights), voice=voice), config.share)
    build.fit(config, folder, task, data, build.iterations(config) + 1, [RecordingResults(folder, build.plain(config))])
    if data.problems:
        raise InputError(f"the run in {folder} has finished, but without these files:\n" + "\n".join(data.problems))
