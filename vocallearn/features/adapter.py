"""Low-rank adaptation (LoRA, Hu et al. 2022) of an encoder: each matrix W becomes W + up @ down."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.storage import check_version, write_atomically

ADAPTER_VERSION = 1
Factors = Mapping[str, Tensor]  # NAME.up (outputs, rank) and NAME.down (rank, inputs), by the name of each weight


class Adapter(nn.Module):
    """The factors of every matrix and convolution of `network`, as they are learnt. At first they change nothing."""

    scales: Tensor  # the RMS norm of each weight's rows, so that one learning rate suits all

    def __init__(self, network: nn.Module, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        if rank < 1:
            raise InputError(f"an adapter needs a rank of 1 or more, got {rank}")
        matrices = _matrices(network)
        self.names = list(matrices)
        self.up = nn.ParameterList()
        self.down = nn.ParameterList()
        scales = []
        for weight in matrices.values():
            outputs, inputs = weight.flatten(1).shape
            self.up.append(torch.zeros(outputs, rank))
            self.down.append(torch.randn(rank, inputs, generator=generator) / inputs**0.5)
            scales.append(weight.float().norm() / outputs**0.5)
        self.register_buffer("scales", torch.stack(scales))

    def factors(self) -> dict[str, Tensor]:
        factors = {}
        for name, up, down, scale in zip(self.names, self.up, self.down, self.scales, strict=True):
            factors[f"{name}.up"] = scale * up
            factors[f"{name}.down"] = down
        return factors


def adapted_weights(network: nn.Module, factors: Factors) -> dict[str, Tensor]:
    """The changed weights of `network`, by name, with the gradient of the `factors`."""
    matrices = _matrices(network)
    if factors.keys() != {f"{name}.{side}" for name in matrices for side in ("up", "down")}:
        raise InputError("the adapter was fitted to an encoder with other layers")
    weights = {}
    for name, weight in matrices.items():
        change = factors[f"{name}.up"].float() @ factors[f"{name}.down"].float()
        weights[name] = (weight + change.view(weight.shape)).to(weight.dtype)
    return weights


def write_adapter(path: Path, factors: Factors, encoder: str) -> None:
    """In float16. `encoder` is the digest of the weights that it changes."""
    tensors = {name: factor.detach().cpu().half() for name, factor in factors.items()}
    metadata = {"format_version": str(ADAPTER_VERSION), "encoder": encoder}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_adapter(path: Path, encoder: str) -> dict[str, Tensor]:
    """The file, or that of a run. One that was fitted to another `encoder` is refused."""
    if path.is_dir():
        path = path / "adapter.safetensors"
    if not path.is_file():
        raise InputError(f"{path}: no such adapter")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
        version = int(metadata["format_version"])
        fitted_to = metadata["encoder"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{path}: is damaged, or not an adapter") from None
    check_version(path, version, ADAPTER_VERSION)
    if fitted_to != encoder:
        raise InputError(f"{path}: was fitted to another encoder, or to another depth of it")
    return safetensors.torch.load(path.read_bytes())


def _matrices(network: nn.Module) -> dict[str, Tensor]:
    layers = (nn.Linear, nn.Conv1d)
    return {f"{name}.weight": layer.weight for name, layer in network.named_modules() if isinstance(layer, layers)}
