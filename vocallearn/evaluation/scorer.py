"""How good an imitation is: the paper's errors and the listener's verdict."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vocallearn.evaluation.listener import Listener
from vocallearn.features import MFCC, MelPower, RangeScaler
from vocallearn.features.mel import FLOOR_DB
from vocallearn.seeding import generator_for
from vocallearn.storage import Cache, fingerprint

_LISTENER_RECIPE = 1  # raise it when the listener's training changes, so that cached ones are not used
_CLEAR_CHANGE = 0.25  # in the listener's probability of the right syllable


@dataclass
class Verdict:
    """What the listener made of a batch of sounds."""

    truth: Tensor  # (batch, 2) consonant and vowel indices
    heard: Tensor  # (batch, 2)
    confidence: Tensor  # (batch,) probability given to the right syllable

    def correct(self) -> dict[str, Tensor]:
        consonant, vowel = (self.heard == self.truth).float().T
        return {"consonant_accuracy": consonant, "vowel_accuracy": vowel}

    def compared_with(self, earlier: "Verdict") -> dict[str, float]:
        """The shares of the paper's listening test: syllables that became clearly easier or harder to name."""
        change = self.confidence - earlier.confidence
        shares = {
            "better": change > _CLEAR_CHANGE,
            "same": change.abs() <= _CLEAR_CHANGE,
            "worse": change < -_CLEAR_CHANGE,
        }
        return {name: share.float().mean().item() for name, share in shares.items()}


class Scorer(nn.Module):
    """A listener and a scale for the errors, both made from tutor audio that no learner ever hears.

    Args:
        audio: `(variants, syllables, samples)` at 44.1 kHz. The last `held_out` variants only test the listener.
        labels: `(syllables, 2)` consonant and vowel indices.
        warp: the tutor's tract length over the learner's. Errors are measured at the learner's scale.
        floor_db: of the features that the errors compare.
        scale: batches of audio whose features' range is the errors' scale; by default `audio`.
    """

    labels: Tensor

    def __init__(
        self,
        audio: Tensor,
        labels: Tensor,
        held_out: int,
        steps: int = 600,
        warp: float = 1,
        floor_db: float = FLOOR_DB,
        scale: Iterable[Tensor] = (),
    ) -> None:
        super().__init__()
        self.register_buffer("labels", labels)
        self.ear, self.mel = MFCC(warp=1 / warp, floor_db=floor_db), MelPower(warp=warp)
        power, features = (torch.stack([*map(each, audio)]) for each in (MelPower(), self.ear))
        self.scaler = RangeScaler(MFCC.out_features).fit(torch.stack([*map(self.ear, scale)] or [features]))
        self.listener = _trained_listener(power[:-held_out], labels, steps)
        tested = self._verdict(power[-held_out:].flatten(0, 1), torch.arange(len(labels)).repeat(held_out))
        self.listener_accuracy = {name: right.mean().item() for name, right in tested.correct().items()}
        self.baselines = self._baselines(features)

    def error(self, features: Tensor, target: Tensor) -> Tensor:
        """Eq. 2 for each utterance: the mean squared difference of `(..., time, 39)` features in [-1, 1]."""
        return (self.scaler(features) - self.scaler(target)).square().mean((-2, -1))

    def listen(self, audio: Tensor, syllable: Tensor) -> Verdict:
        """The verdict on a learner's `(batch, samples)` sounds that were meant as these syllables."""
        return self._verdict(self.mel(audio), syllable)

    @torch.no_grad()
    def _verdict(self, power: Tensor, syllable: Tensor) -> Verdict:
        truth, opinions = self.labels[syllable], self.listener(power)
        right = [log_p.gather(1, index[:, None]) for log_p, index in zip(opinions, truth.T, strict=True)]
        heard = torch.stack([log_p.argmax(-1) for log_p in opinions], -1)
        return Verdict(truth.cpu(), heard.cpu(), torch.cat(right, 1).sum(1).exp().cpu())

    def _baselines(self, features: Tensor) -> dict[str, float]:
        """Scores that need no learning, from `(variants, syllables, time, 39)` features."""
        first, second = features[:2]
        others = [self.error(first.roll(shift, 0), second).mean() for shift in range(1, max(2, len(first)))]
        return {
            "mean_frame_mse": self.error(features.mean((0, 1, 2)), features).mean().item(),
            "same_syllable_mse": self.error(first, second).mean().item(),
            "other_syllable_mse": torch.stack(others).mean().item(),
            "consonant_chance": 1 / self.listener.classes[0],
            "vowel_chance": 1 / self.listener.classes[1],
        }


def _trained_listener(power: Tensor, labels: Tensor, steps: int) -> Listener:
    generator = generator_for("listener")
    consonants, vowels = (labels.amax(0) + 1).tolist()
    listener = Listener(consonants, vowels, generator)
    cache = Cache("listener", {"recipe": _LISTENER_RECIPE, "steps": steps})
    name = fingerprint({"power": power, "labels": labels})[:24]
    if (weights := cache.read(name)) is None:
        weights = listener.fit(power.flatten(0, 1), labels.repeat(len(power), 1), generator, steps).state_dict()
        cache.write(name, weights)
    listener.load_state_dict(weights)
    return listener.requires_grad_(False)
