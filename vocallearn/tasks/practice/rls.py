"""Practice in closed form: a reservoir learns by block RLS from examples, and from its polished imitations."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from vocallearn.data.tutor import Tutor
from vocallearn.distributed import own_share, summed
from vocallearn.errors import InputError
from vocallearn.padding import pad
from vocallearn.simulators import Synthesizer
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.base import Lesson, TubePractice

_Block = tuple[list[tuple[Tensor, Tensor]], Tensor | None]  # the inputs and targets of g and f, and their lengths


class RLSPractice(TubePractice):
    """Each iteration is one update of the readouts. No gradient reaches a weight.

    Args:
        examples, clips: draws of the tutor's `pairs` and `clips` in each iteration.
        imitation: keywords of `Imitator`, whose attempts at the clips are the answers to learn. None: no clips.
        share: an iteration's weight beside all that was learnt before; by default every frame weighs the same.
        teacher: a stored learner that makes the attempts in place of this one (distillation).
    """

    def __init__(
        self,
        body: Synthesizer,
        examples: int = 0,
        clips: int = 0,
        imitation: Mapping[str, Any] | None = None,
        share: float | None = None,
        teacher: str | Path | None = None,
    ) -> None:
        super().__init__(body, examples, imitation)
        if clips < 0 or (clips > 0) != (imitation is not None) or (teacher is not None and not clips):
            raise InputError(f"clips above 0 and imitation go together, and a teacher needs both; got {clips=}")
        if share is not None and not share > 0:
            raise InputError(f"share must be over 0, got {share}")
        self.clips, self.share = clips, share
        self.teacher = None if teacher is None else Imitator(Learner.load(teacher), self.tube, **imitation or {})

    def check(self, learner: Learner, tutor: Tutor) -> None:
        if learner.reservoirs()[0].reservoir.members.numel() > 1 and self.clips:
            raise InputError("practice=rls imitates with one reservoir, not an ensemble; use a sweep for several")

    @torch.no_grad()
    def forward(self, learner: Learner, lesson: Lesson) -> None:
        models = learner.reservoirs()
        totals = [torch.zeros_like(model.readout.moments) for model in models]
        for pairs, lengths in self._blocks(learner, lesson):
            for total, model, pair in zip(totals, models, pairs, strict=False):
                total += model.moments_of(*pair, lengths)
        for total, readout in zip(map(summed, totals), (model.readout for model in models), strict=True):
            if self.share is not None and readout.frames.all():
                total *= (
                    self.share * readout.frames.mean() / total[..., readout.in_features, readout.in_features].mean()
                )
            readout.partial_fit_moments(total)

    def _blocks(self, learner: Learner, lesson: Lesson) -> Iterator[_Block]:
        def draws(count: int) -> Any:
            own = range(lesson.iteration * count, (lesson.iteration + 1) * count)[own_share(count)]
            return tqdm(own, "Practising", unit="draw", leave=False, disable=None if count else True)

        for draw in draws(self.examples):
            for examples in self.pairs(learner, lesson.tutor, draw):
                yield learner.training_pairs(*examples), None
        imitator = self.teacher or Imitator(learner, self.tube, **self.imitation or {})
        for draw in draws(self.clips):
            clips = [each.to(self.tube.limits.device) for each in lesson.tutor.clips(draw)]
            attempts, frames = pad(imitator.attempts(clips))
            features, steps = pad([learner.ear.listen(each) for each in clips])
            pairs = learner.training_pairs(attempts, features)[:1]
            if learner.forward_model is not None:
                spoken = learner.ear.from_mel(self.tube.mel_power(self.tube.clip(attempts), frames), frames)  # type: ignore[operator]
                pairs += learner.training_pairs(attempts, spoken)[1:]
            yield pairs, steps
