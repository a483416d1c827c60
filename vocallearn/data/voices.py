"""Synthetic speech made to sound like many people in many rooms, to pretrain a learner for human tutors."""

from collections.abc import Iterator

import torch
from torch import Tensor
from tqdm import trange

from vocallearn.data.corpus import Corpus
from vocallearn.data.syllables import Examples, Syllables
from vocallearn.data.word_score import nonsense_word, word_score
from vocallearn.features.mel import BANDS
from vocallearn.seeding import generator_for, smooth_noise
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.storage import Cache

_SECONDS, _FRAMES, WORDS_PER_PART = 0.7, 71, 128
_RECIPE = 1  # raise it when the words change, so that cached ones are not used
_F0 = PARAMETERS.index("F0")


class VariedVoices(Syllables):
    """Trains on `parts` x 128 words in `copies` voices each, and validates on `corpus`."""

    def __init__(self, corpus: Corpus, parts: int = 20, copies: int = 3, seed: int = 0) -> None:
        super().__init__(corpus, examples=0, seed=seed)
        self.parts, self.copies, self.seed = parts, copies, seed

    def examples(self) -> Examples:
        batches = varied_voices(self.corpus.tutor, TubeTract(), self.parts, self.copies, self.seed)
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
            spoken = articulation.clone()
            spoken[..., _F0] *= 2 ** torch.rand(len(spoken), 1, generator=generator).to(spoken)
            spoken = tube.clip(
                spoken + 0.1 * spoken.flatten(0, 1).std(0) * smooth_noise(spoken.shape, 15, generator).to(spoken)
            )
            tube.seed = part * copies + copy
            power = _through_a_room(tube.mfcc.mel(tube(spoken)).cpu(), generator)
            yield Examples(articulation, tube.mfcc.from_mel(power.to(spoken)))


def _through_a_room(power: Tensor, generator: torch.Generator) -> Tensor:
    """Change the tract's length a little, colour the spectrum, reverberate, and lose the quietest sound."""
    batch, time, _ = power.shape

    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(batch, 1, 1, generator=generator)

    bands = torch.arange(BANDS)
    place = (bands + between(-0.9, 0.9) * (bands / 12).clamp_max(1)).clamp(0, BANDS - 1.001).expand_as(power)
    level = (power + 1e-20).log()
    level = torch.lerp(level.gather(-1, place.long()), level.gather(-1, place.long() + 1), place.frac())
    colour = 4 * smooth_noise((batch, BANDS, 1), 3, generator).mT + between(-9, 5) * torch.linspace(-1, 1, BANDS)
    power = level.exp() * 10 ** ((colour + 3 * smooth_noise((batch, time, 1), 8, generator)) / 10)

    age = (torch.arange(time)[:, None] - torch.arange(time)).float()
    power = power + 10 ** between(-4, -1.3) * (between(0.35, 0.75) ** age.clamp_min(0) * (age > 0)) @ power
    power = (power - 10 ** between(-8, -4.5) * power.amax((1, 2), keepdim=True)).clamp_min(0)
    return power * (bands < between(27, 120))  # some recordings lack the highest bands
