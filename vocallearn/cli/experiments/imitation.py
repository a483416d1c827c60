"""Supervised learning, refinement and babbling on the synthetic tutor."""

from pathlib import Path

from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.errors import InputError
from vocallearn.report.results import ImitationResults
from vocallearn.report.tensorboard import ImitationMonitor
from vocallearn.tasks.refinement import Refinement
from vocallearn.tasks.supervised import SupervisedLearning


def run(config: DictConfig, folder: Path) -> None:
    iterations = config.get("iterations", 0)
    if not isinstance(iterations, int) or iterations < 0:
        raise InputError(f"iterations must be a whole number, 0 or more; got {iterations}")
    members = build.members(config.model, config.seed, config.repeats)
    learner = build.learner(list(members.values()))
    data, voice = build.instantiate(config.data), build.instantiate(config.voice)
    practice = build.instantiate(config.practice) if "practice" in config else None
    shared = learner, voice, build.scorer(data.corpus, config.listener, voice)
    task = SupervisedLearning(*shared) if practice is None else Refinement(*shared, practice)

    settings = {name: build.plain(config) | {"model": member} for name, member in members.items()}
    callbacks = ImitationMonitor(), ImitationResults(folder, f"{config.name}, seed {config.seed}", settings)
    build.fit(config, folder, task, data, iterations + 1, callbacks, list(members))
