"""A speaker's own sensors, as a ridge readout of what a learner hears and of the movement that it infers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.features.hearing import Heard
from vocallearn.formats.ema import EmaRecording
from vocallearn.formats.ema.layout import Layout
from vocallearn.nn import least_squares
from vocallearn.padding import smoothed
from vocallearn.precision import full_precision
from vocallearn.storage import check_version, fingerprint, text_key, write_atomically
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.learner_files import ear_identity

CALIBRATION = "calibration.safetensors"
CALIBRATION_VERSION = 1
FITTED_EVERY = 4  # frames; the inputs are smooth, so those between add work and nothing else

# A movement is seen at these frames from now, each with so many passes of a binomial filter.
_CONTEXT = ((0, 0), (-5, 8), (5, 8), (-15, 72), (15, 72))
_EAR_PASSES = 6  # at 100 Hz, a Gaussian of 17 ms
# The ridge of a block of inputs, in units of their summed variance. The ear's many features carry most of the
# answer, and the few of the movement are held back so that they only correct it.
EAR_RIDGE = 5.0
MOVEMENT_RIDGE = 40.0


@torch.no_grad()
def phrase_inputs(learner: Learner, features: Tensor) -> Tensor:
    """`(frames, inputs)` at 100 Hz from the ear's `(steps, features)`: the same, smoothed, and then the movement.

    The movement is the inverse model's own answer, so polishing, muscles and the voice do not change it.
    """
    stride = learner.ear.stride
    with full_precision(features.device):
        movement = learner.articulation_scaler(learner.imitate(features[None]))[0]
        heard = smoothed(learner.sound_scaler(features[None]), None, round(_EAR_PASSES / stride**2))[0]
        frames = (torch.arange(len(movement), device=features.device) - (stride - 1) / 2) / stride
        return torch.cat([_rows_at(heard, frames), with_context(movement)], 1)


def with_context(paths: Tensor) -> Tensor:
    """`(frames, values)` beside its own past and future, which are smoother the further away they are."""
    frames = torch.arange(len(paths), device=paths.device)
    versions = {passes: smoothed(paths, None, passes) for passes in {passes for _, passes in _CONTEXT}}
    return torch.cat([versions[passes][(frames + lag).clamp(0, len(paths) - 1)] for lag, passes in _CONTEXT], 1)


def across_pauses(phrases: Sequence[tuple[int, Tensor]], frames: int, width: int) -> Tensor:
    """`(frames, width)` from phrases with their first frames, in order; NaN if there are none.

    Where two overlap, each counts by its distance from its end. A pause is bridged by a straight line.
    """
    total = torch.zeros(frames, width)
    weight = torch.zeros(frames)
    for start, values in phrases:
        own = torch.arange(max(0, -start), min(len(values), frames - start))
        share = torch.minimum(own + 1, len(values) - own).float()
        total.index_add_(0, start + own, share[:, None] * values[own])
        weight.index_add_(0, start + own, share)
    heard = weight.nonzero()[:, 0]
    if not len(heard):
        return total.fill_(torch.nan)
    places = np.interp(np.arange(frames), heard, np.arange(len(heard)))
    return _rows_at(total[heard] / weight[heard, None], torch.from_numpy(places).float())


def ridge_weights(moments: Tensor, blocks: Sequence[tuple[int, float]]) -> Tensor:
    """`(inputs + 1, outputs)` from the `moments` of inputs in blocks, each given by its size and its ridge.

    The ridge is a prior on the weights, so it is the same for any amount of data, and nothing is tuned on the folds.
    """
    sizes = [size for size, _ in blocks]
    inputs = sum(sizes)
    means = moments[inputs, :inputs] / moments[inputs, inputs]
    variances = moments.diagonal()[:inputs] / moments[inputs, inputs] - means.square()
    ridges = [
        (ridge * own.sum()).expand(len(own)) for own, (_, ridge) in zip(variances.split(sizes), blocks, strict=True)
    ]
    return least_squares.solve(moments, inputs, torch.cat(ridges).clamp_min(1e-6), intercept=True)


def read_out(inputs: Tensor, weight: Tensor) -> Tensor:
    weight = weight.to(inputs.device, torch.float32)
    with full_precision(inputs.device):
        return inputs.float() @ weight[:-1] + weight[-1]


def identity_of(learner: Learner) -> dict[str, str]:
    """Digests of all that the inputs depend on. Where the learner or its encoder is kept has no part in them."""
    if learner.transcriber is not None:
        raise InputError("this learner imitates through a transcriber, and cannot be calibrated")
    parts = torch.nn.ModuleList([learner.inverse_model, learner.sound_scaler, learner.articulation_scaler])
    weights = {name: value.cpu() for name, value in parts.state_dict().items() if isinstance(value, Tensor)}
    ear = ear_identity(learner.ear.structure())
    return {"learner": text_key(fingerprint(weights)), "ear": text_key(json.dumps(ear, sort_keys=True, default=repr))}


@dataclass
class Calibration:
    weight: Tensor  # (inputs + 1, columns), giving mm along the lab's own axes; the last row is the intercept
    layout: Layout
    identity: dict[str, str]  # see `identity_of`
    recordings: list[str]  # the SHA-256 of each sound file that it was fitted to

    def __call__(self, inputs: Tensor) -> Tensor:
        """`(frames, inputs)` to `(frames, columns)`."""
        return read_out(inputs, self.weight)

    @property
    def digest(self) -> str:
        return text_key(f"{fingerprint({'weight': self.weight})} {self.layout}")

    def check_held_out(self, sound: Path, digest: str, real: EmaRecording) -> None:
        """Refuse to be scored on a recording that it was fitted to, or in other coordinates."""
        if digest in self.recordings:
            raise InputError(f"{sound}: its EMA is not scored; the calibration was fitted to this recording")
        if real.axes != self.layout.axes:
            raise InputError(f"{sound}: its EMA has {Layout.of(real)}, and the calibration has {self.layout}")

    def save(self, path: Path) -> None:
        description = {
            "format_version": CALIBRATION_VERSION,
            "layout": self.layout._asdict(),
            "identity": self.identity,
            "recordings": self.recordings,
            "digest": self.digest,
        }
        write_atomically(path, safetensors.torch.save({"weight": self.weight}, {"vocallearn": json.dumps(description)}))

    @classmethod
    def load(cls, path: Path, learner: Learner) -> Self:
        """The file, or the one in a folder that `calibrate` wrote. One that is for another learner is refused."""
        path = _file_of(path)
        try:
            with safetensors.safe_open(path, "pt") as file:
                description = json.loads(file.metadata()["vocallearn"])
                weight = file.get_tensor("weight").clone()
            check_version(path, description["format_version"], CALIBRATION_VERSION)
            layout = Layout(tuple(description["layout"]["sensors"]), tuple(description["layout"]["axes"]))
            calibration = cls(weight, layout, description["identity"], description["recordings"])
            intact = calibration.digest == description["digest"]
        except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
            intact = False
        if not intact:
            raise InputError(f"{path}: is damaged, or not a calibration")
        for part, digest in identity_of(learner).items():
            if calibration.identity.get(part) != digest:
                advice = "give the --model that `calibrate` had, or calibrate again"
                raise InputError(f"{path}: was fitted with another {part}; {advice}")
        return calibration


class SensorPaths:
    """Overhears an `Imitator`, so that the ear works once, and keeps what `readout` makes of each phrase."""

    def __init__(self, learner: Learner, readout: Callable[[Tensor], Tensor]) -> None:
        self.learner = learner
        self.readout = readout
        self.paths: dict[int, Tensor] = {}

    def __call__(self, index: int, features: Tensor) -> None:
        self.paths[index] = self.readout(phrase_inputs(self.learner, features)).cpu()

    def joined(self, recordings: Sequence[Sequence[Heard]], frames: Sequence[int]) -> list[Tensor]:
        """Each recording's `(frames, columns)`, given the arguments that `Imitator.from_phrases` had."""
        inputs = self.learner.ear.out_features + len(_CONTEXT) * len(self.learner.prior.mean)
        width = self.readout(torch.zeros(1, inputs)).shape[1]
        paths = (self.paths[index] for index in sorted(self.paths))
        return [
            across_pauses([(phrase.start, next(paths)[: len(phrase.power)]) for phrase in phrases], count, width)
            for phrases, count in zip(recordings, frames, strict=True)
        ]


def _file_of(path: Path) -> Path:
    if path.is_file():
        return path
    found = sorted(path.glob(CALIBRATION.replace(".", "*.")))
    if not found:
        raise InputError(f"{path}: holds no {CALIBRATION}; `vocallearn calibrate` writes one")
    if len(found) > 1:
        raise InputError(f"{path}: holds several calibrations; name one of {', '.join(file.name for file in found)}")
    return found[0]


def _rows_at(rows: Tensor, places: Tensor) -> Tensor:
    """Linear interpolation between rows, with the first and the last held."""
    places = places.clamp(0, len(rows) - 1)
    before = places.long()
    return rows[before].lerp(rows[(before + 1).clamp_max(len(rows) - 1)], (places - before)[:, None])
