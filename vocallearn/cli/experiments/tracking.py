"""Fuzzy-neural control of the mass-spring tract, cross-validated."""

from pathlib import Path

from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.control.controller import Controller
from vocallearn.report.tracking import TrackingResults
from vocallearn.tasks.checkpoint import export
from vocallearn.tasks.tracking import Condition, Tracking


def run(config: DictConfig, folder: Path) -> None:
    build.refuse_groups(config, "ear", "simulator", "practice")
    settings = build.plain(config)
    conditions = {name: Condition(**each) for name, each in settings["conditions"].items() if each is not None}
    network, law = build.instantiate(config.model), build.instantiate(config.law)
    task = Tracking(Controller(network), conditions, law, config.targets, config.baselines, config.seed)
    data = build.instantiate(config.data)
    results = TrackingResults(folder, f"{config.name}, seed {config.seed}", settings)
    build.fit(config, folder, task, data, len(data.splits), [results])
    if config.export:
        rank_zero_only(export)(folder, "controller", folder / "controller.ckpt")
