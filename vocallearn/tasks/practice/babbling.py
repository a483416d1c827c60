"""Motor babbling: what a learner does before it has any example."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vocallearn.data.base import Examples
from vocallearn.seeding import smooth_noise
from vocallearn.simulators import MuscleTract, Synthesizer, VocalTractLab
from vocallearn.simulators.mass_spring import MUSCLES

# Shares of their range over which parameters wander. Those left out stay neutral, so the velum stays shut.
_TRACT = dict.fromkeys(("HX", "HY", "JX", "JA", "LP", "VS", "TS1", "TS2", "TS3"), 0.22)
_TRACT |= {"LD": 0.09, "TCX": 0.14, "TCY": 0.17, "TTX": 0.2, "TTY": 0.14, "TBX": 0.12, "TBY": 0.08, "F0": 0.015}
_TRACT |= dict.fromkeys(MUSCLES, 0.11)


@dataclass
class Babbling:
    """Smooth random movement about the neutral posture, on one breath, with the glottis opening now and then.

    It uses the speaker's neutral posture and ranges, and none of its phone shapes.
    """

    voice: VocalTractLab
    utterances: int = 1500
    frames: int = 51

    def __call__(self, tube: Synthesizer, generator: torch.Generator) -> Examples:
        shape, neutral = (self.utterances, self.frames, len(tube.names)), self.voice.speaker.neutral
        if isinstance(tube, MuscleTract):
            neutral = tube.muscles.holding(neutral.to(tube.limits)).cpu()
        spread = torch.tensor([_TRACT.get(name, 0.0) for name in tube.names]) * tube.limits.cpu().diff(dim=0)[0]
        movement = neutral + spread * smooth_noise(shape, 6, generator)

        def gesture(width: float, threshold: float) -> Tensor:
            return torch.sigmoid(4 * (smooth_noise((*shape[:2], 1), width, generator)[..., 0] - threshold))

        opening, breath = gesture(5, 0.7), 1 - gesture(6, 1.3)
        for name, change in {"XB": 0.09, "XT": 0.08, "CA": 0.05, "RA": -1.0}.items():
            movement[..., tube.names.index(name)] += change * opening
        movement[..., tube.names.index("PR")] *= breath
        movement = tube.clip(movement.to(tube.limits.device))
        return Examples(movement, tube.features(movement))
