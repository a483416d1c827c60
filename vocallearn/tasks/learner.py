"""The forward and the inverse model of speech production (Philippsen et al. 2014, figure 1)."""

from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.features import RangeScaler
from vocallearn.features.mel import FLOOR_DB
from vocallearn.nn import EchoStateNetwork
from vocallearn.tasks.checkpoint import PRETRAINED, read_checkpoint, state_under
from vocallearn.tasks.prior import MovementPrior
from vocallearn.tasks.transcriber import Transcriber


class Learner(nn.Module):
    """f: articulation to sound, and g: sound to articulation, each between features scaled to [-1, 1].

    Articulation is `(batch, time, 30)` in VocalTractLab's units and sound is `(batch, time, 39)` `MFCC`
    features. Where the networks are ensembles, results have the members in front.

    A `bounded` learner's imitations stay in [-1, 1] too: no articulator goes further than it did in the examples.
    """

    def __init__(self, forward_model: EchoStateNetwork, inverse_model: EchoStateNetwork, bounded: bool = False) -> None:
        super().__init__()
        self.forward_model, self.inverse_model, self.bounded = forward_model, inverse_model, bounded
        self.articulation_scaler = RangeScaler(forward_model.reservoir.in_features)
        self.sound_scaler = RangeScaler(inverse_model.reservoir.in_features)
        self.floor_db = FLOOR_DB  # of the features that it knows
        self.prior = MovementPrior(forward_model.reservoir.in_features)
        self.transcriber: Transcriber | None = None  # only in a learner for human tutors

    def imitate(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        """g: the articulation that should make this sound. Clip it to the simulator's limits."""
        scaled = self.inverse_model(self.sound_scaler(features), lengths)
        return self.articulation_scaler.inverse(scaled.clamp(-1, 1) if self.bounded else scaled)

    def predict(self, articulation: Tensor, lengths: Tensor | None = None) -> Tensor:
        """f: the sound that this articulation should make."""
        return self.sound_scaler.inverse(self.forward_model(self.articulation_scaler(articulation), lengths))

    def fit(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> Self:
        """Set the scales from these pairs, and learn from them alone."""
        self.start(articulation, features, lengths)
        return self.partial_fit(articulation, features, lengths)

    def start(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> None:
        """Forget everything, and set the scales and the prior from these pairs."""
        self.articulation_scaler.fit(articulation, lengths)
        self.sound_scaler.fit(features, lengths)
        self.prior.fit(articulation, lengths)
        for model in (self.forward_model, self.inverse_model):
            model.readout.moments.zero_()

    def partial_fit(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> Self:
        """Update both models with more pairs."""
        x, y = self.articulation_scaler(articulation), self.sound_scaler(features)
        self.forward_model.partial_fit(x, y, lengths)
        self.inverse_model.partial_fit(y, x, lengths)
        return self

    def structure(self, speaker: str) -> dict[str, Any]:
        """What a checkpoint holds beside the state. `speaker` is the `Speaker.digest` of the tract."""
        networks = [self.forward_model.structure(), self.inverse_model.structure()]
        settings = {"bounded": self.bounded, "floor_db": self.floor_db, "transcriber": self.transcriber is not None}
        return {"networks": networks, "speaker": speaker} | settings

    @classmethod
    def load(cls, path: str | Path | None = None, member: int = 0, speaker: str | None = None) -> Self:
        """A run directory's or checkpoint's learner, or the pretrained one. It can go on with `partial_fit`.

        With `speaker`, a `Speaker.digest`, a learner that was trained with another tract is refused.
        """
        path = path or PRETRAINED / "learner.ckpt"
        checkpoint = read_checkpoint(path, "learner")
        if speaker not in (None, checkpoint["learner"]["speaker"]):
            raise InputError(f"{path}: was trained with another speaker file, and its movements do not fit this tract")
        state = state_under("learner", checkpoint)
        members = len(state["inverse_model.readout.ridge"])
        if not 0 <= member < members:
            raise InputError(f"{path}: has members 0 to {members - 1}, and no member {member}")
        forward, inverse = (EchoStateNetwork(**structure) for structure in checkpoint["learner"]["networks"])
        learner = cls(forward, inverse, checkpoint["learner"]["bounded"])
        learner.floor_db = checkpoint["learner"]["floor_db"]
        learner.transcriber = Transcriber().requires_grad_(False) if checkpoint["learner"]["transcriber"] else None
        learner.load_state_dict({name: value[member] if "_model." in name else value for name, value in state.items()})
        return learner
