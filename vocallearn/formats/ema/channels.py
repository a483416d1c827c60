"""What every EMA reader returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# Upper lip, lower lip, lower incisor, tongue tip, tongue body, tongue rear.
SENSORS = ("UL", "LL", "LI", "TT", "TB", "TR")
CHANNELS = tuple(sensor + axis for sensor in SENSORS for axis in "xy")


class Phone(NamedTuple):
    start: float  # s
    end: float
    label: str


@dataclass
class EmaRecording:
    name: str
    positions: np.ndarray  # (time, 12) `CHANNELS` in mm, x back and y up; NaN in a dropout
    rate: float  # Hz
    phones: list[Phone] = field(default_factory=list)
    start: float = 0.0  # s, of the first frame on the labels' clock

    @property
    def dropouts(self) -> np.ndarray:
        """`(time,)`, true where any sensor is missing."""
        return ~np.isfinite(self.positions).all(1)

    @property
    def seconds(self) -> float:
        return (len(self.positions) - 1) / self.rate
