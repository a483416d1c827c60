"""Independent random streams, each fixed by what it is for."""

import hashlib

import torch


def generator_for(*purpose: int | str) -> torch.Generator:
    """A CPU generator seeded by `purpose`, such as `(seed, "practice", iteration)`.

    A draw then depends neither on earlier draws nor on the device, so a resumed or distributed run
    makes the same draws as a plain one.
    """
    digest = hashlib.sha256(repr(purpose).encode()).digest()
    return torch.Generator().manual_seed(int.from_bytes(digest[:8], "little"))
