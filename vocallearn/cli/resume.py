"""`vocallearn resume`: go on from a run's last checkpoint, with its own config."""

import argparse
from pathlib import Path

from vocallearn.cli.run_directory import CONFIG, METRICS, run_experiment
from vocallearn.cli.stored_config import read_config
from vocallearn.errors import InputError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="vocallearn resume", description="Finish an interrupted run.")
    parser.add_argument("folder", type=Path, metavar="RUN_DIR", help="its config.yaml names the code to run")
    folder = parser.parse_args(arguments).folder
    config = read_config(folder / CONFIG)
    if (folder / METRICS).exists():
        raise InputError(f"{folder}: this run has finished")
    run_experiment(config, folder)
