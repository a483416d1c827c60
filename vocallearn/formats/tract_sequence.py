"""VocalTractLab's tract sequence: a line of glottis values and a line of tract values every 110 samples."""

import numpy as np
import torch
from torch import Tensor

STATE_RATE = 44_100 / 110  # Hz
TRACT_VALUES, GLOTTIS_VALUES = 19, 11

# VocalTractLab skips exactly six lines before the name of the glottis model.
_HEADER = """\
# Tract sequence for VocalTractLab, written by vocallearn.
# After these comments: the glottis model, then the number of states.
# States are 110 samples apart at 44100 Hz. Each has two lines:
# the 11 glottis parameters,
# then the 19 tract parameters.
#
Geometric glottis
"""


def parse_tract_sequence(text: str) -> Tensor:
    """`(states, 30)` parameters at `STATE_RATE`, tract then glottis."""
    rows = [line for line in text.splitlines() if line.strip() and not line.startswith("#")][2:]
    return torch.from_numpy(np.hstack([np.loadtxt(rows[1::2], ndmin=2), np.loadtxt(rows[::2], ndmin=2)]))


def format_tract_sequence(parameters: Tensor, frame_rate: float) -> str:
    """The file's text for `(time, 30)` parameters at `frame_rate`."""
    states = resample_frames(parameters.detach().cpu(), frame_rate, STATE_RATE).tolist()
    halves = (half for state in states for half in (state[TRACT_VALUES:], state[:TRACT_VALUES]))
    return _HEADER + f"{len(states)}\n" + "".join(" ".join(f"{v:.6g}" for v in half) + "\n" for half in halves)


def resample_frames(frames: Tensor, old_rate: float, new_rate: float, count: int | None = None) -> Tensor:
    """Interpolate `(time, values)` linearly to `count` frames, by default those that span the same time."""
    last = len(frames) - 1
    count = round(last * new_rate / old_rate) + 1 if count is None else count
    position = (torch.arange(count, dtype=torch.float64) * old_rate / new_rate).clamp_max(last)
    fraction = position.frac().to(frames.dtype)[:, None]
    return torch.lerp(frames[position.floor().long()], frames[position.ceil().long()], fraction)
