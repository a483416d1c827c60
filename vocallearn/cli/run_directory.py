"""The life of a run directory: claimed once, never overwritten, and summed up at the end."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig

from vocallearn.cli.main import quieten_lightning
from vocallearn.errors import InputError

CONFIG, METRICS, REPORT = "config.yaml", "metrics.json", "report.html"
PENDING_METRICS = ".metrics.json"  # until the last checkpoint and the export are whole


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists and is left as it is; choose another out=DIR, "
            "or finish an interrupted run with `vocallearn resume DIR`"
        )


@contextmanager
def start_run(folder: Path, config: str) -> Iterator[None]:
    """Claim `folder` by writing the config. If the run fails before writing more, the name is free again."""
    if rank_zero_only.rank > 0:  # type: ignore[attr-defined]
        yield
        return
    check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / CONFIG).open("x", encoding="utf-8") as file:
        file.write(config)
    try:
        yield
    except Exception:
        if list(folder.iterdir()) == [folder / CONFIG]:
            (folder / CONFIG).unlink()
        raise


def run_experiment(config: DictConfig, folder: Path) -> float | None:
    """Call the function that `config.run` names. Returns the score that `config.objective` names, for sweepers."""
    quieten_lightning()
    started = time.monotonic()
    hydra.utils.get_method(config.run)(config, folder)
    if rank_zero_only.rank > 0:  # type: ignore[attr-defined]
        return None
    scores = headline(json.loads((folder / METRICS).read_text(encoding="utf-8")))
    print(f"\nFinished {config.name} in {(time.monotonic() - started) / 60:.1f} min.")
    for name, value in scores.items():
        print(f"  {name:<28}{value:.4g}")
    places = {"Report": REPORT, "Metrics": METRICS, "Checkpoint": "checkpoints", "TensorBoard": "tensorboard"}
    for label, name in places.items():
        if (folder / name).exists():
            print(f"{label + ':':<13}{folder / name}")
    return scores.get(config.objective)


def headline(metrics: dict[str, object]) -> dict[str, float]:
    """The numbers at the top level of `metrics.json`."""
    return {name: value for name, value in metrics.items() if isinstance(value, int | float)}
