"""`vocallearn resume`: go on from a run's last checkpoint, with its own config."""

import argparse
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from vocallearn.cli.run_directory import CONFIG, METRICS, run_experiment
from vocallearn.errors import InputError
from vocallearn.formats.text import read_text


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="vocallearn resume", description="Finish an interrupted run.")
    parser.add_argument("folder", type=Path, metavar="RUN_DIR", help="its config.yaml names the code to run")
    folder = parser.parse_args(arguments).folder
    config = OmegaConf.create(read_text(folder / CONFIG))
    if not isinstance(config, DictConfig) or "run" not in config:
        raise InputError(f"{folder / CONFIG}: not the config of a run")
    if (folder / METRICS).exists():
        raise InputError(f"{folder}: this run has finished")
    run_experiment(config, folder)
