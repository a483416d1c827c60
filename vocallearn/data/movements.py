"""Articulation without a syllable's label: running speech, and random departures from it."""

import math

import torch
from torch import Tensor

from vocallearn.phonetics.nonsense import nonsense_syllables, spoken_word
from vocallearn.phonetics.syllable_score import syllable_score
from vocallearn.seeding import smooth_noise
from vocallearn.simulators import VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.vtl.speaker import Speaker

_F0, _PRESSURE = PARAMETERS.index("F0"), PARAMETERS.index("PR")


def speech(voice: VocalTractLab, count: int, frames: int, generator: torch.Generator) -> Tensor:
    """`(count, frames, 30)`: half /aCV/ syllables and half nonsense words, of all phones, at many pitches.

    Only the default speaker has phone shapes; its movements are carried over to `voice`'s ranges.
    """
    source, seconds = VocalTractLab(workers=voice.workers), (frames - 1) / voice.frame_rate
    scores = {}
    for index in range(count):
        pairs = nonsense_syllables(seconds, generator)
        score = spoken_word(pairs, seconds, generator).score() if index % 2 else syllable_score(*pairs[0], generator)
        scores[f"utterance {index}"] = score
    movements = torch.stack(source.articulate(scores, frames))
    movements[..., _F0] *= 2 ** (0.3 * torch.randn(count, 1, generator=generator) + 0.05).clamp(-0.5, 1.4)
    return voice.clip(carry_over(movements, source.speaker, voice.speaker))


def perturbed(movements: Tensor, limits: Tensor, least: float, most: float, generator: torch.Generator) -> Tensor:
    """Add smooth noise to `(batch, time, 30)`. Its deviation, in shares of each range, is log-uniform."""
    deviation = least * (most / least) ** torch.rand(len(movements), 1, 1, generator=generator)
    width = limits[1] - limits[0]
    width[[_F0, _PRESSURE]] *= 0.25  # their ranges are far wider than any voice's
    return (movements + deviation * width * smooth_noise(movements.shape, 4, generator)).clamp(*limits)


def postures(voice: VocalTractLab, count: int, generator: torch.Generator) -> Tensor:
    """`(count, 30)` frames from the whole range of the tract, most of them near speech and its closures."""
    limits = voice.limits.cpu()
    frames = speech(voice, math.ceil(count / 25), 51, generator)[:, 10:40].flatten(0, 1)
    frames = frames[torch.randperm(len(frames), generator=generator)[:count]]
    frames = perturbed(frames[:, None], limits, 0.004, 0.25, generator)[:, 0]
    anywhere = torch.lerp(limits[0], limits[1], torch.rand(frames.shape, generator=generator))
    return frames.where(torch.rand(count, 1, generator=generator) > 0.06, anywhere)


def carry_over(movements: Tensor, source: Speaker, target: Speaker) -> Tensor:
    """The same movements in another speaker: departures from neutral, scaled by each parameter's range."""
    if source.digest == target.digest:
        return movements
    scale = target.limits.diff(dim=0) / source.limits.diff(dim=0)
    return (target.neutral + scale * (movements - source.neutral)).clamp(*target.limits)
