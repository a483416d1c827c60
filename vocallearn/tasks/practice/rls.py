"""Practice in closed form: a reservoir learns by block RLS from examples, and from its polished imitations."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from vocallearn.data.tutor import Tutor
from vocallearn.distributed import own_share
from vocallearn.errors import InputError
from vocallearn.nn import EchoStateNetwork
from vocallearn.nn.descent import Sequences
from vocallearn.nn.input_weights import fit_input_weights
from vocallearn.padding import pad
from vocallearn.seeding import generator_for
from vocallearn.simulators import Synthesizer
from vocallearn.tasks.imitator import ImitationSettings, Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.pairs import Pairs
from vocallearn.tasks.practice.base import Lesson, TubePractice


class RLSPractice(TubePractice):
    """Each iteration is one update of the readouts. No gradient reaches a weight.

    Args:
        examples, clips: draws of the tutor's `pairs` and `clips` in each iteration.
        imitation: keywords of `Imitator`, whose attempts at the clips are the answers to learn. None: no clips.
        share: an iteration's weight beside all that was learnt before; by default every frame weighs the same.
        teacher: a stored learner that makes the attempts in place of this one (distillation).
        fit_inputs: the first iteration starts afresh, with `fit_input_weights`. Its draws are held in memory for that.
    """

    def __init__(
        self,
        body: Synthesizer,
        examples: int = 0,
        clips: int = 0,
        imitation: ImitationSettings | None = None,
        share: float | None = None,
        teacher: str | Path | None = None,
        fit_inputs: bool = False,
    ) -> None:
        super().__init__(body, examples, imitation)
        if clips < 0 or (clips > 0) != (imitation is not None) or (teacher is not None and not clips):
            raise InputError(f"clips above 0 and imitation go together, and a teacher needs both; got {clips=}")
        if share is not None and not share > 0:
            raise InputError(f"share must be over 0, got {share}")
        self.clips, self.share, self.fit_inputs = clips, share, fit_inputs
        self.teacher = None if teacher is None else Imitator(Learner.load(teacher), self.tube, **imitation or {})

    def check(self, learner: Learner, tutor: Tutor) -> None:
        if not all(isinstance(model, EchoStateNetwork) for model in learner.models.values()):
            raise InputError("this learner's network learns by gradient descent: use practice=gradient")
        if len(learner.members) > 1 and (self.clips or self.fit_inputs):
            raise InputError("practice=rls imitates with one reservoir, not an ensemble; use a sweep for several")

    @torch.no_grad()
    def forward(self, learner: Learner, lesson: Lesson) -> None:
        blocks: Iterable[Pairs] = self._blocks(learner, lesson)
        if self.fit_inputs and lesson.iteration == 0:
            blocks = list(blocks)
            scaled = [
                Sequences(learner.sound_scaler(y), learner.folded(learner.articulation_scaler(x)), lengths, None)
                for x, y, lengths, _, models in blocks
                if "inverse" in models
            ]
            fit_input_weights(learner.models["inverse"], scaled, generator_for("input weights"))
        learner.learn(blocks, self.share, distributed=True)

    def _blocks(self, learner: Learner, lesson: Lesson) -> Iterator[Pairs]:
        def draws(count: int) -> Any:
            own = range(lesson.iteration * count, (lesson.iteration + 1) * count)[own_share(count)]
            return tqdm(own, "Practising", unit="draw", leave=False, disable=None if count else True)

        for draw in draws(self.examples):
            yield from (Pairs(*each) for each in self.pairs(learner, lesson.tutor, draw))
        imitator = self.teacher or Imitator(learner, self.tube, **self.imitation or {})
        for draw in draws(self.clips):
            clips = [each.to(self.tube.limits.device) for each in lesson.tutor.clips(draw, lesson.goal_number)]
            attempts, frames = pad(imitator.attempts(clips))
            features, steps = pad([learner.ear.listen(each) for each in clips])
            yield Pairs(attempts, features, steps, models=("inverse",))
            if learner.forward_model is not None:
                yield Pairs(attempts, self.tube.features(self.tube.clip(attempts), frames), steps, models=("forward",))
