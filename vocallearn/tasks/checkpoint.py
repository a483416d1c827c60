"""The checkpoint of a run: written atomically, with a format version, and read without running code."""

import io
import math
import pickle
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from vocallearn.errors import InputError
from vocallearn.storage import check_version, write_atomically

CHECKPOINT = Path("checkpoints", "last.ckpt")  # within a run directory
CHECKPOINT_VERSION = 3
PRETRAINED = Path(__file__).parents[1] / "pretrained"


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(checkpoint | {"format_version": CHECKPOINT_VERSION}, buffer)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: str | Path, part: str | None = None) -> dict[str, Any]:
    """The checkpoint at `path`, a file or a run directory, on the CPU. It must have `part`, if named."""
    path = Path(path) / CHECKPOINT if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = int(checkpoint["format_version"])
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, OSError):
        raise InputError(f"{path}: not a vocallearn checkpoint, or a damaged one") from None
    check_version(path, version, CHECKPOINT_VERSION)
    if version == 1 and "learner" in checkpoint:
        checkpoint["learner"] |= {"bounded": False, "transcriber": False}
    if version <= 2 and "learner" in checkpoint:
        learner = checkpoint["learner"]
        learner["networks"] = [{"kind": "EchoStateNetwork"} | each for each in learner["networks"]]
        learner |= {"ear": {"kind": "MFCC", "floor_db": learner.pop("floor_db")}, "components": 1}
    if part is not None and part not in checkpoint:
        raise InputError(f"{path}: holds no {part}; it is from another kind of experiment")
    return checkpoint


def export(source: Path, part: str, path: Path) -> None:
    """Write just the learner or controller of a run, as a small file.

    Moments become float32 triangles, and the weights of a network that learnt by gradient descent float16.
    """
    checkpoint = read_checkpoint(source, part)
    state = {f"{part}.{name}": value for name, value in state_under(part, checkpoint).items()}
    if part == "learner" and checkpoint[part]["networks"][1]["kind"] == "ConvNetwork":
        state |= {name: value.half() for name, value in state.items() if ".inverse_model." in name}
    triangles = {}
    for name in [name for name in state if name.endswith(".moments")]:
        rows, columns = torch.triu_indices(*state[name].shape[-2:])
        triangles[name] = state.pop(name)[..., rows, columns].float()
    write_checkpoint(path, {part: checkpoint[part], "state_dict": state, "triangles": triangles})


def state_under(prefix: str, checkpoint: dict[str, Any]) -> dict[str, torch.Tensor]:
    """The state of one submodule of the task."""
    state = checkpoint["state_dict"] | {
        name: _symmetric(each) for name, each in checkpoint.get("triangles", {}).items()
    }
    return {name.removeprefix(f"{prefix}."): state[name] for name in state if name.startswith(f"{prefix}.")}


def _symmetric(triangle: torch.Tensor) -> torch.Tensor:
    size = math.isqrt(2 * triangle.shape[-1])
    rows, columns = torch.triu_indices(size, size)
    matrix = triangle.new_empty(*triangle.shape[:-1], size, size)
    matrix[..., rows, columns] = matrix[..., columns, rows] = triangle
    return matrix.double()


class CheckpointFiles(TorchCheckpointIO):
    """Makes Lightning save and load this way."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> dict[str, Any]:
        return read_checkpoint(path)


class SaveEachEpoch(Checkpoint):
    """Lightning's `ModelCheckpoint` waits for an optimiser's step, and closed-form learning has none."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: lightning.Trainer, task: lightning.LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)
