"""Synthetic speech made to sound like many people in many rooms, to pretrain a learner for human tutors."""

from collections.abc import Iterator

import torch
from torch import Tensor
from tqdm import trange

from vocallearn.data.corpus import Corpus
from vocallearn.data.syllables import Examples, Syllables
from vocallearn.data.word_score import nonsense_word, word_score
from vocallearn.features.mel import BANDS, blur_harmonics
from vocallearn.seeding import generator_for, smooth_noise
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.simulators.tube import tube_for
from vocallearn.storage import Cache

_SECONDS, _FRAMES, WORDS_PER_PART = 0.7, 71, 128
_RECIPE = 1  # raise it when the words change, so that cached ones are not used


class VariedVoices(Syllables):
    """Trains on `parts` x 128 words in `copies` voices each, and validates on `corpus`."""

    def __init__(self, corpus: Corpus, parts: int = 20, copies: int = 3, seed: int = 0) -> None:
        super().__init__(corpus, examples=0, seed=seed)
        self.parts, self.copies, self.seed = parts, copies, seed

    def examples(self) -> Examples:
        batches = varied_voices(self.corpus.tutor, tube_for(self.corpus.tutor), self.parts, self.copies, self.seed)
        return Examples(*map(torch.cat, zip(*batches, strict=True)))


def words(voice: VocalTractLab, part: int, seed: int) -> Tensor:
    """`(128, 71, 30)`: the articulation of nonsense words of one or two syllables."""
    cache = Cache("words", {"recipe": _RECIPE, "speaker": voice.speaker.digest, "seed": seed})
    if (entry := cache.read(str(part))) is None:
        generator = generator_for(seed, "words", part)
        scores = {
            f"word {index}": word_score(nonsense_word(_SECONDS, generator), _SECONDS, generator)
            for index in range(WORDS_PER_PART)
        }
        cache.write(str(part), entry := {"articulation": torch.stack(voice.articulate(scores, _FRAMES))})
    return entry["articulation"]


def varied_voices(voice: VocalTractLab, tube: TubeTract, parts: int, copies: int, seed: int) -> Iterator[Examples]:
    """Each part's words `copies` times, each time with other features: what `hear` might leave of a person."""
    for part in trange(parts, desc="Making voices", unit="part", delay=2):
        articulation = words(voice, part, seed).to(tube.limits.device)
        for copy in range(copies):
            generator = generator_for(seed, "voices", part, copy)
            wobble = articulation.flatten(0, 1).std(0) * smooth_noise(articulation.shape, 15, generator).to(
                articulation
            )
            spoken = tube.clip(articulation + 0.1 * wobble)
            tube.seed = part * copies + copy
            power = _through_a_room(tube.mfcc.mel(tube(spoken)).cpu(), generator)
            yield Examples(articulation, tube.mfcc.from_mel(power.to(spoken)))


def _through_a_room(power: Tensor, generator: torch.Generator) -> Tensor:
    """Strengthen voiced closures, change the tract's length, colour, reverberate, add noise, blur and gate."""
    batch, time, _ = power.shape

    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(batch, 1, 1, generator=generator)

    bands, power = torch.arange(BANDS), power / power.amax((1, 2), keepdim=True)
    voice_bar = power[..., :4].sum(-1, keepdim=True) * (power.sum(-1, keepdim=True) < 1e-2)
    power = power + voice_bar * 10 ** between(0, 2) * torch.exp(-((bands - between(1, 3)) / between(1.5, 3)).square())
    place = (bands + between(-0.9, 0.9) * (bands / 12).clamp_max(1)).clamp(0, BANDS - 1.001).expand_as(power)
    level = (power + 1e-20).log()
    level = torch.lerp(level.gather(-1, place.long()), level.gather(-1, place.long() + 1), place.frac())

    def ripple(width: float) -> Tensor:
        return smooth_noise((batch, BANDS, 1), width, generator).mT

    colour = 3 * ripple(2.5) + 5 * ripple(1) * (bands > 26) + between(-10, 4) * torch.linspace(-1, 1, BANDS)
    colour = colour + between(-3, 8) * torch.exp(-bands / 4)
    power = level.exp() * 10 ** ((colour + 3 * smooth_noise((batch, time, 1), 8, generator)) / 10)

    age = (torch.arange(time)[:, None] - torch.arange(time)).float()
    power = power + 10 ** between(-4, -1.2) * (between(0.35, 0.8) ** age.clamp_min(0) * (age > 0)) @ power
    noise = 10 ** (between(-8, -4) + colour / 10) * torch.rand(power.shape, generator=generator)
    power = blur_harmonics(power / power.amax((1, 2), keepdim=True) + noise, between(115, 230))
    return (power - 10 ** between(-8, -4.5)).clamp_min(0) * (bands < between(27, 120))  # some lack the highest bands
