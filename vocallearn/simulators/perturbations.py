"""What an experimenter does to a speaker. Subclass `Perturbation`, and name the class in a config, to add one."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.ema import CHANNELS

_JAW = CHANNELS.index("LIy")
_CARRIED = {"LIy": 1.0, "LLy": 1.0, "TTy": 0.9, "TBy": 0.7, "TRy": 0.45}  # how far each point goes with the jaw
WITH_JAW = torch.tensor([_CARRIED.get(channel, 0.0) for channel in CHANNELS])


class Perturbation:
    """Changes nothing. Positions are `(words, 12)` mm about the mean posture."""

    def force(self, time: float) -> Tensor:
        """`(12,)` newtons on the flesh points, `time` seconds into the word."""
        return torch.zeros(len(CHANNELS))

    def constrained(self, position: Tensor) -> Tensor:
        """Where the flesh points are, when they would otherwise be at `position`."""
        return position

    def heard(self, formants: Tensor) -> Tensor:
        """What the learner hears of its `(words, 2)` F1 and F2, in Hz."""
        return formants


@dataclass
class BiteBlock(Perturbation):
    """Holds the jaw at `height` mm above its mean, one for all words or one for each. Lip and tongue ride on it."""

    height: float | Sequence[float] = -6.0

    def constrained(self, position: Tensor) -> Tensor:
        height = position.new_tensor(self.height).view(-1, 1)
        if len(height) not in (1, len(position)):
            raise InputError(f"the bite block has {len(height)} heights for {len(position)} words")
        return position + (height - position[:, _JAW, None]) * WITH_JAW.to(position)


@dataclass
class JawLoad(Perturbation):
    """Pulls the jaw down from `onset` seconds on. The paper's tissue yields 1 mm to 0.0166 N."""

    newtons: float = 0.06
    onset: float = 0.18

    def force(self, time: float) -> Tensor:
        return -self.newtons * (time >= self.onset) * WITH_JAW


@dataclass
class FormantShift(Perturbation):
    """Altered auditory feedback: adds so many Hz to F1 and F2 in the learner's own hearing."""

    f1: float = 100.0
    f2: float = 0.0

    def heard(self, formants: Tensor) -> Tensor:
        return formants + formants.new_tensor([self.f1, self.f2])
