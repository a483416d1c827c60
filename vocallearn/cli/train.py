"""`vocallearn train`: Hydra composes a config, and the experiment that it names runs in a new directory."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from vocallearn.cli.implied import implied_choices
from vocallearn.cli.run_directory import check_unused, new_run, owned, run_experiment
from vocallearn.cli.stored_config import CONFIG, Settings, read_settings, resolved, settings_of
from vocallearn.cli.validation import check_settings, check_used
from vocallearn.errors import InputError

# Their values are taken literally, since Hydra's grammar rejects ordinary file names.
_PATH_KEYS = ("out", "data.root", "speaker", "weights", "start_from", "practice.teacher")


def main(arguments: list[str]) -> None:
    chosen = {key: value for key, _, value in (each.partition("=") for each in arguments)}
    arguments = arguments + [f"{group}={choice}" for group, choice in implied_choices(chosen).items()]
    if "out" in chosen and {"-m", "--multirun"} & set(arguments):
        check_unused(Path(chosen["out"]).expanduser())
    # Hydra reads sys.argv, where it wants the overrides together, and with this variable it leaves errors to us.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    overrides_first = sorted(arguments, key=lambda each: each.startswith("-") or not ("=" in each or "~" in each[:1]))
    sys.argv = [sys.argv[0], *map(_literal_paths, overrides_first)]
    failures: list[Exception] = []

    def run(config: DictConfig) -> Any:
        try:
            return _run(config)
        except Exception as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            return failures.append(error)  # Hydra would print a line of its own first

    try:
        # Python 3.14 checks that each help text is a string, and one of Hydra's is not.
        with mock.patch.object(argparse.ArgumentParser, "_check_help", create=True):
            hydra.main(config_path="pkg://vocallearn.conf", config_name="train", version_base="1.3")(run)()
        if failures:
            raise failures[0]
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(" ".join(str(error).split())) from None


def _run(config: DictConfig) -> Any:
    job = HydraConfig.get()
    if job.mode == RunMode.MULTIRUN:
        config.out = _escaped(job.runtime.output_dir)
    check_used(config, job.overrides.task)
    check_settings(resolved(settings := settings_of(config)))
    folder = Path(settings["out"])
    with owned(folder) if _requeued(folder, settings) else new_run(folder, settings):
        return run_experiment(resolved(settings), folder)


def _requeued(folder: Path, settings: Settings) -> bool:
    """Slurm starts a preempted job again with the same arguments, and that goes on with its own run."""
    again = int(os.environ.get("SLURM_RESTART_COUNT", 0)) > 0
    return again and (folder / CONFIG).exists() and read_settings(folder / CONFIG) == settings


def _literal_paths(argument: str) -> str:
    key, _, value = argument.partition("=")
    if key not in _PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return argument
    quoted = _escaped(str(Path(value).expanduser().absolute())).replace("'", r"\'")
    return f"{key}='{quoted}'"


def _escaped(path: str) -> str:
    return path.replace("${", r"\${")
