"""What supervised learning and refinement share: a learner, and the record of its exams."""

from typing import Any

from vocallearn.tasks.closed_form import ClosedFormTask
from vocallearn.tasks.exams import SpeechExam, SyllableExam
from vocallearn.tasks.learner import Learner


class ImitationTask(ClosedFormTask):
    """Holds a learner, whose reservoirs are ensembles of one or more members, and its scores by iteration."""

    def __init__(self, learner: Learner, exam: SyllableExam | SpeechExam) -> None:
        super().__init__()
        self.learner, self.exam = learner, exam
        self.stages: dict[str, Any] = {}  # imitations of the latest goals: "after", and "before" or "polished"

    def record(self, goals: Any) -> None:
        self.stages = {"after": self.exam(goals, self.learner)}
        self.history.append(self.stages["after"].scores)

    def structures(self) -> dict[str, Any]:
        return {"learner": self.learner.structure(self.exam.voice.speaker.digest)}
