"""Leave-one-syllable-out cross-validation of several kinds of network."""

from pathlib import Path

from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.report.crossval import CrossValidationResults
from vocallearn.tasks.model_comparison import CrossValidation


def run(config: DictConfig, folder: Path) -> None:
    build.refuse_groups(config, "ear", "simulator", "practice")
    models = {str(name): model for name, model in config.models.items() if model is not None}
    members = {name: build.members(model, config.seed, config.repeats) for name, model in models.items()}
    learners = {name: build.learner(list(each.values())) for name, each in members.items()}
    data, voice = build.instantiate(config.data), build.instantiate(config.voice)
    scorer = build.scorer(data.corpus, config.listener, voice)
    task = CrossValidation(learners, voice, scorer, config.resynthesised, config.speaking, config.ridges)
    names = [f"{name},{member}" for name, each in members.items() for member in each]
    build.fit(config, folder, task, data, len(learners), [CrossValidationResults(folder, members)], names)
