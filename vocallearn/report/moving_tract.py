"""The 2-D tract on a page: moving beside its muscles, and heard through the tube acoustics."""

import functools

import torch
from torch import Tensor

from vocallearn.control.controller import PHASES, Controller
from vocallearn.control.outline import MidsagittalTract
from vocallearn.features.mel import FRAME_RATE
from vocallearn.report.page import Page, Sound
from vocallearn.seeding import generator_for
from vocallearn.simulators import TubeTract
from vocallearn.simulators.mass_spring import MUSCLES

_MOST_FRAMES = 10 * FRAME_RATE  # shown of a long utterance
_MODAL_VOICE = (115, 8000, 0.01, 0.02, 0.05, 1.22, 1, 0.05, 0, 25, -10)  # EMA says nothing of the glottis
_tube = functools.cache(TubeTract)


def add_moving_tract(
    page: Page, controller: Controller, position: Tensor, activation: Tensor, sound: Sound | None = None
) -> None:
    """`(time, 12)` positions in the speaker's axes and `(time, 8)` activations, at 500 Hz.

    Without `sound`, the tract's 89 sections are played with a steady voice.
    """
    position, activation = (each[::PHASES][:_MOST_FRAMES].cpu().double() for each in (position, activation))
    tract = MidsagittalTract(controller.postures.cpu().double().numpy())
    outline = tract(position.numpy())
    if sound is None:
        area, length = (each[None] for each in outline.tube())
        glottis = torch.tensor(_MODAL_VOICE).repeat(1, len(position), 1)
        glottis[:, -3:, 1] = 0
        acoustics = _tube().acoustics
        envelopes = acoustics(area, length, torch.zeros(1, len(position)), glottis)
        sound = Sound(acoustics.waveform(envelopes, glottis, generator_for("outline"))[0], _tube().sample_rate)
    shapes = {"upper": outline.outer, "lower": outline.inner, "points": position.view(-1, 6, 2).numpy()}
    scene = {name: (each - tract.teeth).round(1).tolist() for name, each in shapes.items()}
    loudness = torch.nn.functional.adaptive_max_pool1d(
        sound.audio[None, : len(position) * sound.sample_rate // FRAME_RATE].abs(), len(position)
    )[0]
    scene["loudness"] = (loudness / loudness.max().clamp_min(1e-9)).double().round(decimals=2).tolist()
    page.animation(
        sound, scene | {"rate": FRAME_RATE, "muscles": MUSCLES, "activations": activation.round(decimals=2).tolist()}
    )
