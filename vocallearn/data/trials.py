"""The words and phases of a perturbation experiment."""

from collections.abc import Sequence

from vocallearn.data.tutor import OnDemand
from vocallearn.errors import InputError
from vocallearn.phonetics.connected_speech import word_score


class Trials(OnDemand):
    """Each trial says all `words`, given in phones with spaces between. The others are the trials of each phase."""

    def __init__(self, words: Sequence[str], baseline: int = 5, perturbed: int = 30, after: int = 20) -> None:
        super().__init__()
        self.scores = {"".join(word.split()): word_score(word.split()) for word in words}
        self.phases = {"baseline": baseline, "perturbed": perturbed, "after": after}
        if not 0 < len(self.scores) == len(words) or min(self.phases.values()) < 1:
            raise InputError("data needs distinct words, and 1 trial or more in each phase")
