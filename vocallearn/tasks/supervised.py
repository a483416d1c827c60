"""Learning both models from the tutor's articulation (Philippsen et al. 2014, section II)."""

from vocallearn.data.syllables import Goals
from vocallearn.data.tutor import Examples
from vocallearn.tasks.imitation import ImitationTask
from vocallearn.tasks.pairs import learn_examples


class SupervisedLearning(ImitationTask):
    """One ridge fit on the examples, validated by imitating fresh variants of all syllables."""

    def training_step(self, examples: Examples) -> None:
        learn_examples(self.learner, examples)

    def validation_step(self, goals: Goals) -> None:
        self.record(goals)
