"""A second opinion on the tutor's syllables. It judges no learner, since it shares its weights with the default ear."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor

from vocallearn.features.mel import ANALYSIS_RATE
from vocallearn.features.pretrained import from_pretrained
from vocallearn.resampling import resample

# How the recogniser may spell each phone; any other phone is spelt as its name.
_SPELLINGS = {
    "k": ("K", "C", "CK", "QU"),
    "f": ("F", "PH"),
    "z": ("Z", "S"),
    "a": ("A", "AH", "AR", "AA"),
    "e": ("E", "AY", "EY", "EH"),
    "i": ("I", "EE", "EA", "Y"),
    "o": ("O", "OH", "OW", "AW", "OR"),
    "u": ("U", "OO", "OU"),
    "E:": ("E", "EH", "AIR"),
    "2": ("ER", "UR", "EU"),
    "y": ("EW", "UE", "U", "Y"),
}


class Recogniser:
    """A forced choice among syllables, by the CTC likelihood of their spellings under wav2vec 2.0."""

    def __init__(self, model: str = "facebook/wav2vec2-base-960h") -> None:
        self.network = from_pretrained("Wav2Vec2ForCTC", model).eval()
        self.letters = from_pretrained("Wav2Vec2CTCTokenizer", model).get_vocab()

    @torch.no_grad()
    def choose(
        self, audio: Tensor, sample_rate: int, consonants: Sequence[str], vowels: Sequence[str], prefix: str = ""
    ) -> tuple[str, str]:
        """The likeliest consonant and vowel in `(samples,)`, which may start with the letters `prefix`."""
        audio = resample(audio, sample_rate, ANALYSIS_RATE)
        audio = torch.nn.functional.pad(audio, (ANALYSIS_RATE // 4,) * 2)
        emissions = self.network(((audio - audio.mean()) / audio.std())[None]).logits.log_softmax(-1)[0]
        starts = {"", prefix, prefix + "|"} if prefix else {""}
        likelihood = torch.tensor(
            [[self._likelihood(emissions, product(starts, _spell(c), _spell(v))) for v in vowels] for c in consonants]
        )
        return consonants[int(likelihood.logsumexp(1).argmax())], vowels[int(likelihood.logsumexp(0).argmax())]

    def _likelihood(self, emissions: Tensor, spellings: "product[tuple[str, str, str]]") -> float:
        words = [[self.letters[letter] for letter in "".join(parts) + "|"] for parts in spellings]
        losses = torch.nn.functional.ctc_loss(
            emissions[:, None].expand(-1, len(words), -1),
            torch.tensor([letter for word in words for letter in word]),
            torch.full((len(words),), len(emissions)),
            torch.tensor([len(word) for word in words]),
            blank=self.letters["<pad>"],
            reduction="none",
        )
        return losses.neg().logsumexp(0).item()


def _spell(phone: str) -> tuple[str, ...]:
    return _SPELLINGS.get(phone, (phone.upper(),))
