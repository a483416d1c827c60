"""From the phones that the learner hears to its own gestures for them."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from vocallearn.padding import pad
from vocallearn.phonetics.phones import ALL_VOWELS, SILENCE, among
from vocallearn.phonetics.word import Word
from vocallearn.simulators import VocalTractLab
from vocallearn.tasks.transcriber import Transcriber

_MARGIN = 10  # frames of silence around a sound, since a recording may start at a burst
_TRANSITION = 6  # frames on each side that belong to a consonant


def gestures_for(powers: Sequence[Tensor], transcriber: Transcriber, voice: VocalTractLab) -> tuple[Tensor, Tensor]:
    """For `(time, 40)` mel powers: padded articulation, and `(batch, time, 1)` that is 0 in consonants and else 1."""
    phones = [transcriber.transcribe(functional.pad(each, (0, 0, _MARGIN, _MARGIN))) for each in powers]
    padded = pad(phones)[0]
    scores = {f"the phones of piece {index}": Word.from_phones(each).score() for index, each in enumerate(phones)}
    articulation = torch.stack(voice.articulate(scores, padded.shape[1]))
    consonantal = (~among(padded, (SILENCE, *ALL_VOWELS))).float()[:, None]
    consonantal = functional.max_pool1d(consonantal, 2 * _TRANSITION + 1, 1, _TRANSITION)
    vocalic = 1 - functional.avg_pool1d(consonantal, 5, 1, 2).mT
    return articulation[:, _MARGIN:-_MARGIN].to(powers[0]), vocalic[:, _MARGIN:-_MARGIN].to(powers[0])
