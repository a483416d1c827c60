"""A run's `config.yaml`: written with a format version, and migrated as it is read."""

from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from vocallearn.errors import InputError
from vocallearn.formats.text import read_text
from vocallearn.storage import check_version

CONFIG_VERSION = 2  # a file without one has version 1


def format_config(config: DictConfig) -> str:
    return f"format_version: {CONFIG_VERSION}\n" + OmegaConf.to_yaml(config, resolve=True)


def read_config(path: Path) -> DictConfig:
    try:
        config = OmegaConf.create(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML ({' '.join(str(error).split())})") from None
    if not isinstance(config, DictConfig) or "run" not in config:
        raise InputError(f"{path}: not the config of a run")
    check_version(path, version := config.pop("format_version", 1), CONFIG_VERSION)
    if version == 1:
        _from_version_1(path, config)
    return config


def _from_version_1(path: Path, config: Any) -> None:
    if config.run == "vocallearn.cli.experiments.pretrain.run":
        raise InputError(f"{path}: trains a transcriber, which only 0.2.0 can finish; its learner then opens here")
    if config.run != "vocallearn.cli.experiments.imitation.run":
        for ignored in ("simulator", "practice"):
            config.pop(ignored, None)
        return
    if "start_from" not in config:
        config.ear = {"_target_": "vocallearn.features.MFCC", "floor_db": config.floor_db}
        if "practice" not in config:
            config.pop("simulator", None)
        return
    for ignored in ("model", "listener", "simulator", "repeats", "bounded"):
        config.pop(ignored, None)
    config.encoder = None
    config.practice = {
        "_target_": "vocallearn.tasks.practice.rls.RLSPractice",
        "body": {"_target_": "vocallearn.simulators.tube.tube_for", "voice": config.voice, "weights": config.weights},
        "clips": (config.data.pop("pieces") + 1) // 2,
        "share": config.pop("share"),
        "imitation": {},
    }
