"""Refinement by imitation (Philippsen et al. 2014, section III, Algorithm 1), of any tutor."""

import fnmatch
from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from vocallearn.checkpoint import state_under
from vocallearn.data.tutor import Tutor
from vocallearn.errors import InputError
from vocallearn.simulators import VocalTractLab
from vocallearn.simulators.tube.fitting import is_refit_of
from vocallearn.storage import fingerprint
from vocallearn.tasks.judge import ListenerSettings
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.base import Practice
from vocallearn.tasks.practice.presets import suitable_kind, suitable_practice
from vocallearn.tasks.speech_evaluator import SpeechEvaluator
from vocallearn.tasks.syllable_evaluator import by_name
from vocallearn.training.imitation_task import ImitationTask

_UNHEARD = 1000  # a learner that comes fitted may have heard any usual variant, so its goals lie beyond this one


class Refinement(ImitationTask):
    """The learner is scored as the fit starts. Each epoch then practises, and scores goals that it has not practised.

    A learner that is not yet fitted starts from the tutor's examples, or from the practice's babbling. As `Path` gives
    the class for its system, this gives the one for its practice: `FitRefinement` or `GradientRefinement`.

    Args:
        practice: by default the one that suits the learner. A mapping changes some settings of that one.
        iterations: by default the Trainer's `max_epochs`.
    """

    data_class = Tutor
    practice_class: ClassVar[type[Practice]]
    practice: Any

    def __new__(cls, learner: Any = None, practice: Any = None, *_: Any, **__: Any) -> "Refinement":
        if cls is Refinement:
            kind = type(practice) if isinstance(practice, Practice) else suitable_kind(learner)
            cls = next(own for own in cls.__subclasses__() if issubclass(kind, own.practice_class))
        return super().__new__(cls)

    def __init__(
        self,
        learner: Learner,
        practice: Practice | Mapping[str, Any] | None = None,
        voice: VocalTractLab | None = None,
        listener: ListenerSettings | None = None,
        iterations: int | None = None,
    ) -> None:
        super().__init__(learner, voice, listener)
        if iterations is not None and iterations < 0:
            raise InputError(f"iterations must be 0 or more, got {iterations}")
        if isinstance(practice, Practice) and not isinstance(practice, self.practice_class):
            raise InputError(f"{type(self).__name__} takes a {self.practice_class.__name__}")
        self._settings = None if isinstance(practice, Practice) else practice or {}
        self.practice = practice if isinstance(practice, Practice) else self._suitable_practice(False)
        self.iterations = iterations
        self.initial = learner.copy().requires_grad_(False).eval()
        self.initial.tube = None
        self.practised = 0  # iterations
        self.first: Any = None  # the imitations of iteration 0
        self.snapshots: dict[int, dict[str, Tensor]] = {}  # by iteration: one sentence, and the vowels' formants
        self.first_goal = _unheard_goal(learner) if learner.started else 0

    @property
    def goal_number(self) -> int:
        return self.first_goal + self.practised

    def setup(self, stage: str) -> None:
        if isinstance(self.data, Tutor):
            if self._settings is not None and self.data.running_speech:
                self.practice = self._suitable_practice(True)
            self.practice.check(self.learner, self.data)
            if self.data.running_speech and self.listener is not None:
                raise InputError("an experiment with a listener does not take this data; leave `experiment` out")
        self.keep_tube()
        super().setup(stage)

    def keep_tube(self) -> None:
        """A learner's refit of the practice's tube takes that one's place. Any tube that learns is the learner's."""
        if self.learner.tube is not None and is_refit_of(self.learner.tube, self.practice.tube):
            self.practice.tube = self.learner.tube
        else:
            self.learner.tube = self.practice.tube if self.practice.refit else None

    def make_evaluator(self, tutor: Any) -> Any:
        if not tutor.running_speech:
            return super().make_evaluator(tutor)
        if len(self.learner.members) > 1:
            raise InputError("running speech takes one model, not an ensemble; use a sweep for several")
        return SpeechEvaluator(self.voice, self.practice.tube, tutor.problems)

    def end_iteration(self) -> dict[str, float]:
        """Let the tube learn from the learner's attempts, count the iteration, and score the learner."""
        if self.practice.refit:
            with self.measuring():
                self.practice.refit_tube(self.learner, self.data, self.data.clips(self.first_goal), self.practised)
        self.practised += 1
        return self.record()

    def record(self) -> dict[str, float]:
        scores = super().record()
        if self.data.running_speech:
            first = next(iter(by_name(self.latest.goals, self.latest.audio).values()))
            self.snapshots[self.practised] = {"audio": first.half().cpu(), "formants": self.latest.development.formants}
        return scores

    def progress(self) -> dict[str, Any]:
        if not self.data.running_speech:
            return super().progress()
        sounds = self.evaluator.sounds({"after": self.latest})
        formants = self.latest.development.formants
        return {"number": self.practised, "scores": self.history[-1], "sounds": sounds, "formants": formants}

    def details(self) -> dict[str, Any]:
        return {"snapshots": self.snapshots} if self.data.running_speech else super().details()

    def sounds(self) -> dict[str, dict[str, Tensor]]:
        sounds = super().sounds()
        if self.snapshots:
            sounds["development"] = {
                f"iteration {number}": own["audio"].float() for number, own in self.snapshots.items()
            }
        return sounds

    def _suitable_practice(self, running_speech: bool) -> Practice:
        return suitable_practice(self.practice_class, self.learner, self.voice, self._settings or {}, running_speech)

    def start_learner(self, learn: bool) -> None:
        if not self.learner.started:
            with self.measuring():
                self.practice.start(self.learner, self.data, learn)
            state = self.learner.state_dict()
            self.initial.load_state_dict({name: state[name] for name in self.initial.state_dict()})

    def record_start(self) -> None:
        """Score the learner before its first iteration, unless the history has that."""
        if len(self.history) == self.practised:
            self.log_at(self.record(), self.practised)
            if not self.practised:
                self.first = self.latest

    def compare(self) -> dict[str, Any]:
        after = self.imitations()
        return {"before": self.first_imitations() if self.practised else after, "after": after}

    def first_imitations(self) -> Any:
        """Those of iteration 0, which a resumed run has to speak again."""
        return self.first or self.evaluator(self.goals(self.first_goal), self.initial)

    def stored(self) -> dict[str, Any]:
        progress: dict[str, Any] = {
            "practised": self.practised,
            "first_goal": self.first_goal,
            "snapshots": self.snapshots,
        }
        if self.data is not None:
            progress |= {"batch_size": self.data.clips_each, "problems": self.data.problems}
        return super().stored() | {"progress": progress}

    def rebuilt_state(self) -> dict[str, Any]:
        state = self.state_dict()
        moments = fnmatch.filter(state, "initial.*.readout.moments")  # half the file, and that learner learns no more
        teacher = fnmatch.filter(state, "practice.teacher.*")
        return super().rebuilt_state() | {name: state[name] for name in moments + teacher}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.learner.tube is not None:  # first, since the practice's tube is the same module
            self.learner.tube.load_state_dict(state_under("learner.tube", checkpoint))
        super().on_load_checkpoint(checkpoint)
        progress = checkpoint["progress"]
        self.practised = progress["practised"]
        self.first_goal = progress["first_goal"]
        self.snapshots = progress.get("snapshots", {})
        self.first = None
        if self.data is not None:
            self.data.batch_size = self.data.batch_size or progress.get("batch_size")
            self.data.note(progress.get("problems", ()))


def _unheard_goal(learner: Learner) -> int:
    """It follows from the inverse model's weights, so each further fit of a learner gets goals of its own."""
    weights = {
        name: value.cpu().float()
        for name, value in learner.inverse_model.state_dict().items()
        if name.endswith("weight")
    }
    return _UNHEARD + int(fingerprint(weights)[:7], 16)
