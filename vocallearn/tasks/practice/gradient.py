"""The second kind of practice: descend, in a network's weights, the cost that polishing lowers for one utterance."""

import torch
from torch import Tensor
from torch.nn import functional

from vocallearn.data.base import Examples
from vocallearn.data.draws import Batch
from vocallearn.data.tutor import Tutor
from vocallearn.errors import InputError
from vocallearn.features.sounds import Sounds
from vocallearn.padding import frame_mask
from vocallearn.precision import full_precision
from vocallearn.simulators import Synthesizer, TubeTract
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.objective import CostSettings
from vocallearn.tasks.practice.babbling import Babbling
from vocallearn.tasks.practice.base import Practice
from vocallearn.tasks.practice.touch import nasal_gap

_DROPOUT = 0.1  # of the examples' features
_TOLERANCE = 0.3  # standard deviations; an error counts in proportion to its size above this
_NARROW = 0.03  # cm^2 added to the narrowest area before its logarithm
_CONSTRICTION_WEIGHT = 0.1
_ANCHORS = {"examples": 60.0, "start": 15.0}


class GradientPractice(Practice):
    """The losses of a step, for `GradientRefinement`. The defaults are those of `practice=gradient`.

    | Loss | What it is | Weight |
    |---|---|---|
    | imitation | the `Objective`'s cost of one pass, through `body` if it has a gradient, else `tube` | 1 |
    | examples | the error on the tutor's examples or on babble, which keeps the movements like those | `anchor` |
    | start | without examples: the departure from the answers that the learner came with | `anchor` |
    | consistency | how far the answer to a degraded clip is from that to the clean one | `consistency` |
    | touch | how far a narrow place is from contact while the velum is open | `touch` |
    | forward | a forward model's squared error on the examples, and on the sound of the attempts | 1 |

    Args:
        steps: batches in each iteration.
        examples: draws of them in each step, for every 16 clips of the batch size; without `imitate`, for every 2.
            By default 1 where there are any.
        anchor: by default 60 for examples, and 15 for the answers that the learner came with.
        touch: with the velum open a narrow gap sounds like a closure, so hearing alone does not close it. It counts
            in the last iteration alone: earlier it would fix a place of closure before hearing has found the right one.
        imitate: false learns from examples alone.
        warm_up: the first iterations that do so, before it imitates.
    """

    def __init__(
        self,
        body: Synthesizer,
        tube: TubeTract,
        steps: int = 150,
        learning_rate: float = 8e-4,
        examples: int | None = None,
        anchor: float | None = None,
        consistency: float = 15.0,
        imitate: bool = True,
        warm_up: int = 0,
        rehearsal: CostSettings | None = None,
        babbling: Babbling | None = None,
        refit: int = 0,
        seed: int = 0,
        touch: float = 0.0,
    ) -> None:
        super().__init__(body, tube, {"posture_weight": 1.5, **(rehearsal or {})}, babbling, refit, seed)
        if steps < 1 or not learning_rate > 0 or min(anchor or 0, consistency, touch, examples or 0, warm_up) < 0:
            raise InputError(
                "needs steps >= 1, learning_rate > 0, and anchor, consistency, touch, examples and warm_up >= 0; "
                f"got {steps=}, {learning_rate=}, {anchor=}, {consistency=}, {touch=}, {examples=}"
            )
        if (warm_up or not imitate) and (examples == 0 or anchor == 0):
            raise InputError("a practice that does not imitate needs examples and their anchor above 0")
        self.steps = steps
        self.learning_rate = learning_rate
        self.examples = examples
        self.anchor = anchor
        self.consistency = consistency
        self.touch = touch
        self.imitate = imitate
        self.warm_up = warm_up

    def check(self, learner: Learner, tutor: Tutor | None) -> None:
        super().check(learner, tutor)
        for model in learner.models.values():
            if hasattr(model, "fit"):
                raise InputError(
                    f"a {type(model).__name__} learns in closed form, not by gradient descent: use practice=rls"
                )
        if not any(parameter.requires_grad for parameter in learner.inverse_model.parameters()):
            raise InputError(f"{type(learner.inverse_model).__name__} has neither `fit` nor a parameter to learn")

    def draws_each(self, batch_size: int) -> int:
        """Of examples, in a step of one process."""
        return (1 if self.examples is None else self.examples) * -(-batch_size // (16 if self.imitate else 2))

    def total(self, losses: dict[str, Tensor]) -> Tensor:
        weights = {name: default if self.anchor is None else self.anchor for name, default in _ANCHORS.items()}
        weights["consistency"] = self.consistency
        weights["touch"] = self.touch
        return torch.stack([weights.get(name, 1) * loss for name, loss in losses.items()]).sum()

    def losses(
        self, learner: Learner, initial: Learner, batch: Batch, generator: torch.Generator, last_iteration: bool = True
    ) -> dict[str, Tensor]:
        """Only the models run under the caller's autocast. Under `unchecked_values` the host does not wait."""
        losses = {}
        if batch.examples:
            losses["examples"] = self._example_error(learner, batch.examples, generator)
        pairs = list(batch.examples)
        if batch.clips is not None:
            attempts, of_clips = self._imitation(learner, initial, batch)
            losses |= of_clips
            if self.touch and last_iteration:
                losses["touch"] = self._touch(learner, attempts, batch.clips)
            if learner.forward_model is not None:
                pairs.append(self._own_pairs(learner, attempts.detach(), batch.clips))
        if learner.forward_model is not None:
            losses["forward"] = torch.stack([_forward_error(learner, examples) for examples in pairs]).mean()
        return losses

    def imitator(self, learner: Learner) -> Imitator:
        return Imitator(learner, self.body if self.body.differentiable else self.tube, [], **self.rehearsal)

    def _imitation(self, learner: Learner, initial: Learner, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The attempts at the clips, and the losses that follow from them."""
        clips = batch.clips
        assert clips is not None
        imitator = self.imitator(learner)
        steps = clips.steps(learner.ear.stride)
        degraded = batch.degradation is not None and learner.ear.needs_waveform
        with torch.no_grad(), full_precision(imitator.device):
            clean = learner.ear.listen(clips)
            heard = learner.ear.listen(batch.heard) if degraded else clean
        answers = learner.imitate(heard, steps)
        references = {}
        if degraded and self.consistency:
            references["consistency"] = learner.imitate(clean, steps).detach()
        if not batch.examples:
            references["start"] = initial.imitate(clean, steps).detach()
        with full_precision(imitator.device):
            losses = {name: _error(learner, answers, other, clips.lengths) for name, other in references.items()}
            attempts = imitator.tube.clip(imitator.completed(answers, clips))
            losses["imitation"] = imitator.objective(clips, clean).cost(attempts).mean()
        return attempts, losses

    def _touch(self, learner: Learner, attempts: Tensor, clips: Sounds) -> Tensor:
        with full_precision(attempts.device):
            return _mean(nasal_gap(self.tube, learner.articulation(attempts)), clips.lengths)

    def _example_error(self, learner: Learner, batches: tuple[Examples, ...], generator: torch.Generator) -> Tensor:
        """The error of the parameters, and that of the narrowest place.

        By the first alone, a network in doubt about where a plosive is made would close nowhere.
        """
        errors = []
        sizes = [examples.articulation.shape[:2].numel() for examples in batches]
        for (truth, features, steps), size in zip(batches, sizes, strict=True):
            kept = torch.rand(features.shape[2], generator=generator) > _DROPOUT
            scale = (kept / (1 - _DROPOUT)).to(features.device, non_blocking=True)
            guess = learner.imitate(features * scale, steps)[:, : truth.shape[1]]
            frames = None if steps is None else learner.ear.stride * steps
            with full_precision(guess.device):
                narrowest = [self._log_narrowest(learner.articulation(commands)) for commands in (guess, truth)]
                closure = functional.smooth_l1_loss(narrowest[0], narrowest[1], beta=_TOLERANCE, reduction="none")
                closure = _mean(closure, None if frames is None else (frames + 1) // 2)
                errors.append((_error(learner, guess, truth, frames) + _CONSTRICTION_WEIGHT * closure) * size)
        return torch.stack(errors).sum() / sum(sizes)

    def _log_narrowest(self, articulation: Tensor) -> Tensor:
        """Of every second frame."""
        return (self.tube.geometry(articulation[:, ::2])[0].amin(-1) + _NARROW).log()

    @torch.no_grad()
    def _own_pairs(self, learner: Learner, attempts: Tensor, clips: Sounds) -> Examples:
        with full_precision(attempts.device):
            audio, power = self.imitator(learner).tube.sound_and_spectra(attempts, clips.lengths)
            features = learner.ear.listen(Sounds(power, clips.lengths, audio))
        return Examples(attempts, features, clips.steps(learner.ear.stride))


def _error(learner: Learner, guess: Tensor, truth: Tensor, lengths: Tensor | None) -> Tensor:
    """The Huber loss of `(batch, time, commands)`, in the prior's standard deviations."""
    deviation = learner.prior.basis.norm(dim=0).clamp_min(1e-5)
    errors = functional.smooth_l1_loss(guess / deviation, truth / deviation, beta=_TOLERANCE, reduction="none")
    return _mean(errors.mean(-1), lengths)


def _forward_error(learner: Learner, examples: Examples) -> Tensor:
    predicted = learner.predict(examples.articulation, examples.lengths)
    return learner.sound_error(predicted, examples.features, examples.lengths).mean()


def _mean(errors: Tensor, lengths: Tensor | None) -> Tensor:
    """Of `(batch, time)`. Each utterance counts the same, so the mean of two half batches is that of the whole."""
    if lengths is None:
        return errors.mean()
    real = frame_mask(lengths, errors.shape[1])
    return (errors.where(real, 0).sum(1) / real.sum(1)).mean()
