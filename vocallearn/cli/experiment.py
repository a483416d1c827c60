"""Running a config's task in a Trainer, and summing it up."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import SIGTERMException

from vocallearn.checkpoint import CHECKPOINT, read_checkpoint, write_checkpoint
from vocallearn.cli import processes
from vocallearn.cli.build import instantiate
from vocallearn.cli.main import Terminated, quieten_lightning
from vocallearn.cli.run_directory import swept_keys
from vocallearn.cli.stored_config import Settings
from vocallearn.data.tutor import Tutor
from vocallearn.devices import choose_device, make_repeatable
from vocallearn.errors import InputError
from vocallearn.evaluation.summaries import numbers
from vocallearn.formats.metrics import METRICS, read_metrics
from vocallearn.report.callback import REPORT, RunDirectory

_PLACES = {"Report": REPORT, "Metrics": METRICS, "Checkpoint": "checkpoints", "TensorBoard": "tensorboard"}


class CheckpointFiles(TorchCheckpointIO):
    """Makes Lightning save and load as `vocallearn.checkpoint` does."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> dict[str, Any]:
        return read_checkpoint(path)


def run_experiment(config: Settings, folder: Path) -> float | None:
    """Fit the resolved config's task, from its last checkpoint if any. Returns its `objective`, for sweepers."""
    started = time.monotonic()
    quieten_lightning()
    rank_zero_only.rank = processes.rank(config["trainer"])  # type: ignore[attr-defined]  # or no logger would write
    leads = processes.leads(config["trainer"])

    task = instantiate(config["task"])
    data = instantiate(config["data"])
    directory = RunDirectory(
        folder,
        title=f"{config['name']}, seed {config['seed']}",
        settings={key: value for key, value in config.items() if key not in ("task", "out")},
        export=config["export"],
        swept=swept_keys(folder),
    )
    trainer = _trainer(config["trainer"], directory, task.trainer_settings(data))
    directory.settings["device"] = str(trainer.strategy.root_device)
    if leads:
        print(f"Device: {trainer.strategy.root_device}", flush=True)

    checkpoint = folder / CHECKPOINT
    try:
        trainer.fit(task, datamodule=data, ckpt_path=checkpoint if checkpoint.exists() else None)
    except SIGTERMException:  # its exit code would be 0
        raise Terminated from None
    if not leads:
        return None

    metrics = read_metrics(folder / METRICS)
    print(_summary(config["name"], folder, metrics, time.monotonic() - started), flush=True)
    if isinstance(data, Tutor) and data.problems:
        raise InputError(f"the run in {folder} has finished, but without these files:\n" + "\n".join(data.problems))
    return metrics.get(config["objective"])


def accelerator_of(trainer: Settings) -> str:
    """One that can do the job, which Lightning's own choice may not."""
    name = trainer.get("accelerator", "auto")
    if name == "auto":
        return choose_device().type
    if name in ("cuda", "gpu", "mps"):
        return choose_device("mps" if name == "mps" else "cuda").type
    return name


def _trainer(node: Settings, directory: RunDirectory, of_the_task: Settings) -> Trainer:
    """The config's Trainer, with the run directory's callback and logger beside any of its own."""
    environment = processes.cluster_environment(node)
    settings: Settings = {"enable_progress_bar": False, "enable_model_summary": False} | of_the_task
    if processes.distributed(node):  # spawned processes get the objects, and do not run Hydra
        settings["strategy"] = "ddp_spawn" if isinstance(environment, LightningEnvironment) else "ddp"
    settings |= node
    settings["accelerator"] = accelerator_of(node)
    if settings["accelerator"] == "cuda":
        make_repeatable(torch.device("cuda"))
        settings.setdefault("deterministic", "warn")  # a user's model may have an operation that cannot be

    loggers = _objects(settings.pop("logger", None))
    callbacks = _objects(settings.pop("callbacks", None))
    build = instantiate(settings, _partial_=True)
    return build(
        logger=[directory.logger, *loggers],
        callbacks=[*callbacks, directory],
        plugins=[CheckpointFiles(), environment],
        default_root_dir=directory.folder,  # under Slurm, Lightning would resume any hpc_ckpt that it finds here
    )


def _objects(node: Any) -> list[Any]:
    """What a config names: nothing, one object or a list."""
    built = instantiate(node) or []
    return built if isinstance(built, list) else [built]


def _summary(name: str, folder: Path, metrics: Mapping[str, Any], seconds: float) -> str:
    lines = ["", f"Finished {name} in {seconds / 60:.1f} min. Split: {metrics['split']}."]
    lines += [f"  {score:<28}{value:.4g}" for score, value in numbers(metrics).items()]
    if "data" in metrics:
        lines += [f"Data: {metrics['data']['description']}.", *metrics["data"]["problems"]]
    lines += [f"{label + ':':<13}{folder / place}" for label, place in _PLACES.items()]
    return "\n".join(lines)
