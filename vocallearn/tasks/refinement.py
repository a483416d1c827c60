"""Refinement by imitation (Philippsen et al. 2014, section III, Algorithm 1)."""

import copy

from vocallearn.data.syllables import Examples, Goals
from vocallearn.evaluation.scorer import Scorer
from vocallearn.simulators import VocalTractLab
from vocallearn.tasks.imitation import ImitationTask
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.base import Practice


class Refinement(ImitationTask):
    """Each epoch is one iteration: imitate goals never heard before, score that, and only then practise.

    The last epoch does not practise, so the checkpoint holds the learner that was scored last. That epoch also
    lets the initial learner imitate the same goals, for a comparison of like with like, and scores what the
    practice can do beyond one pass.
    """

    def __init__(self, learner: Learner, voice: VocalTractLab, scorer: Scorer, practice: Practice) -> None:
        super().__init__(learner, voice, scorer)
        self.practice = practice
        self.initial = copy.deepcopy(learner)

    def training_step(self, goals: Goals) -> None:
        if self.current_epoch == 0:
            self._start()
        imitations, heard = self.imitate(goals, self.learner), self.scorer.ear.mel(goals.audio)
        self.record(imitations)
        if self.current_epoch + 1 == self.trainer.max_epochs:
            self.stages = {"before": self.imitate(goals, self.initial)} | self.stages
            if (polished := self.practice.perform(self.learner, heard)) is not None:
                self.stages["polished"] = self.judge(goals, polished, self.learner)
        else:
            spoken = Examples(imitations.articulation, imitations.features)
            self.practice(self.learner, heard, spoken, self.current_epoch)

    def _start(self) -> None:
        examples = self.trainer.datamodule.examples()  # type: ignore[attr-defined]
        self.practice.start(self.learner, self.transfer_batch_to_device(examples, self.device, 0))
        self.initial.load_state_dict(self.learner.state_dict())
