"""Which phone a person is saying, frame by frame: a part of some stored learners, which nothing trains any more."""

import torch
from torch import Tensor, nn

from vocallearn.features.mel import BANDS, FLOOR_DB, log_mel
from vocallearn.phonetics.phones import PHONES

_CHANNELS, _DILATIONS = 96, (1, 2, 4, 8, 1, 2, 4)
_CHANGE_COST = 6.0  # of log-probability, for each new phone


class Transcriber(nn.Module):
    """A residual convolutional network that hears 230 ms each way. It shares nothing with the `Listener`.

    A least-squares inverse averages the places where a plosive might be made, and so closes at none of them.
    This network has to choose one.
    """

    def __init__(self) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=()):
            self.first, self.last = nn.Conv1d(BANDS, _CHANNELS, 3, padding=1), nn.Conv1d(_CHANNELS, len(PHONES), 1)
            self.layers = nn.ModuleList(nn.Conv1d(_CHANNELS, _CHANNELS, 3, 1, each, each) for each in _DILATIONS)

    def forward(self, power: Tensor) -> Tensor:
        """`(batch, time, 40)` mel power to `(batch, time, phones)` log-probabilities of `PHONES`."""
        h = self.first((log_mel(power).mT + FLOOR_DB) / 20 - 1)
        for layer in self.layers:
            h = h + layer(_normalised(h).relu())
        return self.last(_normalised(h).relu()).mT.float().log_softmax(-1)

    def transcribe(self, power: Tensor) -> Tensor:
        """`(time, 40)` to `(time,)` indices into `PHONES`, on the CPU."""
        return likeliest_path(self(power[None])[0].cpu(), _CHANGE_COST)


def likeliest_path(log_p: Tensor, change_cost: float) -> Tensor:
    """The `(time,)` classes that maximise the sum of `(time, classes)` scores, less the changes' cost (Viterbi)."""
    best = log_p.clone()
    for frame in range(1, len(best)):
        best[frame] += best[frame - 1].clamp_min(best[frame - 1].max() - change_cost)
    path = [best[-1].argmax()]
    for scores in best[:-1].flip(0):
        path.append(path[-1] if scores[path[-1]] >= scores.max() - change_cost else scores.argmax())
    return torch.stack(path[::-1])


def _normalised(h: Tensor) -> Tensor:
    """Each frame by itself, so that it does not depend on the length of the sound."""
    return nn.functional.layer_norm(h.mT, h.shape[1:2]).mT
