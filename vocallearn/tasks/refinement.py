"""Refinement by imitation (Philippsen et al. 2014, section III, Algorithm 1), of any tutor."""

from typing import Any

import torch

from vocallearn.tasks.exams import SpeechExam, SyllableExam
from vocallearn.tasks.imitation import ImitationTask
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.base import Lesson, Practice


class Refinement(ImitationTask):
    """Each epoch is one iteration: imitate goals that were never practised, score that, and only then practise.

    The DataModule is a `Tutor`. The last epoch does not practise, so the checkpoint holds the learner that was
    scored last. That epoch also lets the initial learner imitate the same goals, for a comparison of like with
    like, and scores what the practice can do beyond one pass.
    """

    def __init__(self, learner: Learner, exam: SyllableExam | SpeechExam, practice: Practice) -> None:
        super().__init__(learner, exam)
        self.practice, self.initial = practice, learner.copy()

    @torch.no_grad()
    def training_step(self, goals: Any) -> None:
        tutor, iterations = self.trainer.datamodule, (self.trainer.max_epochs or 1) - 1  # type: ignore[attr-defined]
        if self.current_epoch == 0 and not self.learner.started:
            self.practice.start(self.learner, tutor)
            self.initial.load_state_dict(self.learner.state_dict())
        self.record(goals)
        if self.current_epoch < iterations:
            scored = self.stages["after"].for_practice()
            self.practice(self.learner, Lesson(tutor, self.current_epoch, iterations, self._log, *scored))
            return
        self.stages = {"before": self.exam(goals, self.initial)} | self.stages
        if (polished := self.practice.perform(self.learner, goals)) is not None:
            self.stages["polished"] = self.exam(goals, self.learner, polished)

    def _log(self, figures: dict[str, float], step: int) -> None:
        for logger in self.loggers:
            logger.log_metrics(figures, step)
