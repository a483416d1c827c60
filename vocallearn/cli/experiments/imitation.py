"""Supervised learning, refinement and babbling on the synthetic tutor."""

from pathlib import Path

from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.cli.experiments import recordings
from vocallearn.report.results import ImitationResults
from vocallearn.report.tensorboard import ImitationMonitor
from vocallearn.tasks.checkpoint import export
from vocallearn.tasks.refinement import Refinement
from vocallearn.tasks.supervised import SupervisedLearning
from vocallearn.tasks.transcriber import Transcriber


def run(config: DictConfig, folder: Path, transcriber: Transcriber | None = None) -> None:
    if "start_from" in config:  # data=recordings, which has no labels and no articulation
        recordings.run(config, folder)
        return
    iterations = build.iterations(config)
    members = build.members(config.model, config.seed, config.repeats)
    learner = build.learner(list(members.values()), config.get("bounded", False))
    learner.transcriber = transcriber
    data, voice = build.instantiate(config.data), build.instantiate(config.voice)
    practice = build.instantiate(config.practice) if "practice" in config else None
    shared = learner, voice, build.scorer(data.corpus, config.listener, voice)
    task = SupervisedLearning(*shared) if practice is None else Refinement(*shared, practice)

    settings = {name: build.plain(config) | {"model": member} for name, member in members.items()}
    callbacks = ImitationMonitor(), ImitationResults(folder, f"{config.name}, seed {config.seed}", settings)
    build.fit(config, folder, task, data, iterations + 1, callbacks, list(members))
    if config.export:
        rank_zero_only(export)(folder, "learner", folder / "learner.ckpt")
