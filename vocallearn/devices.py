"""Where to compute."""

import os

import torch

from vocallearn.errors import InputError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or else the first of CUDA and the CPU that can do the job. Apple's MPS has no float64."""
    candidates = [name] if name else ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    for candidate in candidates:
        try:
            torch.ones(2, 2, dtype=torch.float64, device=candidate).square().sum().item()
            return torch.device(candidate)
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            cause = str(error).splitlines()[0]
    raise InputError(f"cannot compute in float64 on the device '{name}': {cause}")


def make_repeatable(device: torch.device) -> None:
    """Let the device give the same result each time. This holds for the whole process, so only commands call it."""
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        # That mode would also fill each new tensor with NaN, which takes a seventh of a step of practice.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
