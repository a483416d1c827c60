"""A classifier that stands in for the listening test of Philippsen et al. 2014, section III-E."""

from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.features import log_mel
from vocallearn.features.mel import BANDS, FLOOR_DB
from vocallearn.seeding import initialise

_CHANNELS, _KERNEL, _DILATIONS = 64, 5, (1, 2, 3)
_MARGIN = (_KERNEL - 1) * sum(_DILATIONS)  # frames of silence around a sound: what one output sees, less one


class Listener(nn.Module):
    """Names the consonant and the vowel in a mel spectrogram.

    Convolutions over time feed a maximum over time, and the input is relative to its own peak. Neither the
    level of a sound nor the silence before and after it changes what the listener hears.
    """

    def __init__(self, consonants: int, vowels: int, generator: torch.Generator) -> None:
        super().__init__()
        self.classes = (consonants, vowels)
        sizes = pairwise([BANDS] + [_CHANNELS] * len(_DILATIONS))
        self.layers = nn.ModuleList(
            nn.Conv1d(*size, _KERNEL, dilation=dilation) for size, dilation in zip(sizes, _DILATIONS, strict=True)
        )
        self.head = nn.Linear(_CHANNELS, consonants + vowels)
        initialise(self, generator)

    def forward(self, power: Tensor) -> tuple[Tensor, ...]:
        """`(batch, time, 40)` mel power to log-probabilities of the consonants and of the vowels."""
        x = functional.pad(log_mel(power).mT + FLOOR_DB, (_MARGIN + 1, _MARGIN + 1)) / 20
        for layer in self.layers:
            x = layer(x).relu()
        return tuple(logits.log_softmax(-1) for logits in self.head(x.amax(-1)).split(self.classes, -1))

    @torch.enable_grad()
    def fit(self, power: Tensor, labels: Tensor, generator: torch.Generator, steps: int = 600) -> Self:
        """Learn `(batch, 2)` consonant and vowel indices from randomly distorted copies of `power`."""
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps)
        for _ in range(steps):
            batch = torch.randint(len(power), (48,), generator=generator)
            heard = self(_distort(power[batch], generator))
            losses = (
                functional.cross_entropy(log_p, truth, label_smoothing=0.05)
                for log_p, truth in zip(heard, labels[batch].T, strict=True)
            )
            optimizer.zero_grad()
            torch.stack(list(losses)).sum().backward()
            optimizer.step()
            schedule.step()
        return self


def _distort(power: Tensor, generator: torch.Generator) -> Tensor:
    """Change tempo by up to 20%, frequency by half a band, tilt and loudness by 4 dB, and add 2 dB of noise."""
    batch, time, bands = power.shape

    def uniform(spread: float) -> Tensor:
        return spread * (2 * torch.rand(batch, 1, 1, generator=generator) - 1)

    moment, band = torch.linspace(-1, 1, round(1.2 * time))[:, None], torch.linspace(-1, 1, bands)
    grid = torch.broadcast_tensors(band + uniform(1 / bands), moment * (1.2 + uniform(0.2)))
    level = log_mel(power) + FLOOR_DB
    level = functional.grid_sample(level[:, None], torch.stack(grid, -1), align_corners=True)[:, 0]
    change = uniform(4) * band + uniform(4) * moment + 2 * torch.randn(level.shape, generator=generator)
    return (10 ** (level / 10) - 1).clamp_min(0) * 10 ** (change / 10)
