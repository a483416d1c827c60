"""The forward and the inverse model of speech production (Philippsen et al. 2014, figure 1), and their ear."""

import copy
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from vocallearn.errors import InputError
from vocallearn.features import MFCC, Ear, RangeScaler, SpeechEncoder
from vocallearn.features.mel import FLOOR_DB
from vocallearn.nn import ConvNetwork, EchoStateNetwork
from vocallearn.padding import check_lengths, smoothed, zero_padding
from vocallearn.tasks.checkpoint import PRETRAINED, read_checkpoint, state_under
from vocallearn.tasks.prior import MixturePrior, MovementPrior
from vocallearn.tasks.transcriber import Transcriber

_EARS = {kind.__name__: kind for kind in (MFCC, SpeechEncoder)}
_NETWORKS = {kind.__name__: kind for kind in (EchoStateNetwork, ConvNetwork)}


class Learner(nn.Module):
    """f: articulation to sound, and g: sound to articulation, each between features scaled to [-1, 1].

    Articulation is `(batch, time, 30)` in VocalTractLab's units, and sound is the `(batch, steps, features)` of
    `ear`. For each step, g gives `ear.stride` frames side by side. Where the networks are ensembles, results have
    the members in front.

    Args:
        forward_model: f, a reservoir on MFCCs; or None, where the tube takes its place.
        inverse_model: g, a reservoir that learns in closed form or a network that learns by gradient descent.
        bounded: imitations stay in [-1, 1] too, so no articulator goes further than it did in the examples.
        ear: by default the 39 `MFCC` features.
        components: of the prior over postures.
    """

    def __init__(
        self,
        forward_model: EchoStateNetwork | None,
        inverse_model: EchoStateNetwork | ConvNetwork,
        bounded: bool = False,
        ear: Ear | None = None,
        components: int = 1,
    ) -> None:
        super().__init__()
        self.forward_model, self.inverse_model, self.bounded = forward_model, inverse_model, bounded
        self.ear, self.components = ear or MFCC(), components
        if forward_model is not None and not (isinstance(self.ear, MFCC) and self.closed_form):
            raise InputError("a forward model goes with ear=mfcc and a reservoir; choose model=conv or model=reservoir")
        if components < 1:
            raise InputError(f"components must be 1 or more, got {components}")
        sizes = inverse_model.structure()
        parameters = sizes["out_features"] // self.ear.stride
        self.articulation_scaler, self.sound_scaler = RangeScaler(parameters), RangeScaler(sizes["in_features"])
        self.prior = MovementPrior(parameters) if components == 1 else MixturePrior(parameters, components)
        self.transcriber: Transcriber | None = None  # only in a stored learner that has one
        self.started = False  # whether the scales and the prior are set
        self.register_state_dict_post_hook(_leave_out_ear)
        self.register_load_state_dict_pre_hook(_keep_ear)

    @property
    def closed_form(self) -> bool:
        return isinstance(self.inverse_model, EchoStateNetwork)

    @property
    def floor_db(self) -> float:
        """Of the MFCCs that it knows."""
        return self.ear.floor_db if isinstance(self.ear, MFCC) else FLOOR_DB

    def imitate(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        """g: `ear.stride` frames of articulation for each step of this sound. Clip them to the simulator's limits."""
        if features.shape[-1] != len(self.sound_scaler.centre):
            raise InputError(
                f"this learner hears {len(self.sound_scaler.centre)} features, and got {features.shape[-1]}; "
                "`learner.ear.at(audio, sample_rate)` makes them"
            )
        lengths = check_lengths(features, lengths)
        scaled = self.inverse_model(self.sound_scaler(features), lengths)
        if (stride := self.ear.stride) > 1:
            lengths = None if lengths is None else stride * lengths
            scaled = zero_padding(smoothed(scaled.unflatten(-1, (stride, -1)).flatten(-3, -2), lengths), lengths)
        return self.articulation_scaler.inverse(scaled.clamp(-1, 1) if self.bounded else scaled)

    def predict(self, articulation: Tensor, lengths: Tensor | None = None) -> Tensor:
        """f: the sound that this articulation should make."""
        if self.forward_model is None:
            raise InputError("this learner has no forward model; `TubeTract().features(articulation)` predicts sound")
        return self.sound_scaler.inverse(self.forward_model(self.articulation_scaler(articulation), lengths))

    def fit(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> Self:
        """Set the scales from these pairs, and learn from them alone. `lengths` are in steps."""
        self.reservoirs()
        self.start(articulation, features, lengths)
        return self.partial_fit(articulation, features, lengths)

    def start(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> None:
        """Set the scales and the prior from these pairs. Reservoirs forget everything."""
        lengths = check_lengths(features, lengths)
        if not all(zero_padding(each, lengths).isfinite().all() for each in (self.folded(articulation), features)):
            raise InputError("cannot learn from NaN or infinite values")
        frames = None if lengths is None else (self.ear.stride * lengths).clamp_max(articulation.shape[-2])
        self.articulation_scaler.fit(articulation, frames)
        self.sound_scaler.fit(features, lengths)
        self.prior.fit(articulation, frames)
        for model in self.reservoirs() if self.closed_form else ():
            model.readout.moments.zero_()
        self.started = True

    def partial_fit(self, articulation: Tensor, features: Tensor, lengths: Tensor | None = None) -> Self:
        """Update the reservoirs with more pairs."""
        for model, pair in zip(self.reservoirs(), self.training_pairs(articulation, features), strict=False):
            model.partial_fit(*pair, lengths)
        return self

    def reservoirs(self) -> list[EchoStateNetwork]:
        """g, and f if there is one."""
        if not isinstance(self.inverse_model, EchoStateNetwork):
            raise InputError("this learner's network learns by gradient descent: use practice=gradient")
        return [self.inverse_model] + ([] if self.forward_model is None else [self.forward_model])

    def training_pairs(self, articulation: Tensor, features: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The scaled inputs and targets of g and of f."""
        x, y = self.folded(self.articulation_scaler(articulation)), self.sound_scaler(features)
        return [(y, x), (x, y)]

    def folded(self, articulation: Tensor) -> Tensor:
        """The frames of each step side by side; the last frame fills the last step."""
        spare = -articulation.shape[-2] % self.ear.stride
        frames = [*range(articulation.shape[-2]), *[-1] * spare]
        return articulation[..., frames, :].unflatten(-2, (-1, self.ear.stride)).flatten(-2)

    def copy(self) -> Self:
        """A learner of its own that shares this one's ear."""
        return copy.deepcopy(self, {id(self.ear): self.ear})

    def structure(self, speaker: str) -> dict[str, Any]:
        """What a checkpoint holds beside the state. `speaker` is the `Speaker.digest` of the tract."""
        networks = [
            None if model is None else {"kind": _kind(model)} | model.structure()
            for model in (self.forward_model, self.inverse_model)
        ]
        settings = {"bounded": self.bounded, "components": self.components, "transcriber": self.transcriber is not None}
        return {"networks": networks, "ear": self.ear.structure(), "speaker": speaker} | settings

    @classmethod
    def load(
        cls, path: str | Path | None = None, member: int = 0, speaker: str | None = None, ear: Ear | str | None = None
    ) -> Self:
        """A run directory's or checkpoint's learner, or the pretrained one. It can go on learning.

        Args:
            speaker: a `Speaker.digest`; a learner that was trained with another tract is then refused.
            ear: the folder or hub id of the learner's encoder, if not the stored one; or an ear of the user's own
                class, which a checkpoint names but cannot build.
        """
        path = path or PRETRAINED / "learner.ckpt"
        checkpoint = read_checkpoint(path, "learner")
        stored, state = checkpoint["learner"], state_under("learner", checkpoint)
        if speaker not in (None, stored["speaker"]):
            raise InputError(f"{path}: was trained with another speaker file, and its movements do not fit this tract")
        ridges = state.get("inverse_model.readout.ridge")
        if not 0 <= member < (members := 1 if ridges is None else len(ridges)):
            raise InputError(f"{path}: has members 0 to {members - 1}, and no member {member}")
        if ridges is not None:
            state = {name: value[member] if "_model." in name else value for name, value in state.items()}
        forward, inverse = (each and _built(each, _NETWORKS) for each in stored["networks"])
        learner = cls(forward, inverse, stored["bounded"], _ear(path, stored["ear"], ear), stored["components"])
        learner.transcriber = Transcriber().requires_grad_(False) if stored["transcriber"] else None
        learner.load_state_dict(state)
        learner.started = True
        return learner


def _leave_out_ear(learner: Learner, state: dict[str, Any], prefix: str, metadata: Any) -> None:
    """An ear does not learn, so it is no part of the state."""
    for name in learner.ear.state_dict(prefix=f"{prefix}ear."):
        del state[name]


def _keep_ear(learner: Learner, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state.update(learner.ear.state_dict(prefix=f"{prefix}ear."))


def _kind(model: nn.Module) -> str:
    return next(name for name, kind in _NETWORKS.items() if isinstance(model, kind))


def _built(structure: dict[str, Any], kinds: dict[str, Any]) -> Any:
    return kinds[structure["kind"]](**{key: value for key, value in structure.items() if key != "kind"})


def _ear(path: str | Path, stored: dict[str, Any], given: Ear | str | None) -> Ear:
    if isinstance(given, Ear):
        return given
    if stored["kind"] not in _EARS:
        raise InputError(f"{path}: hears with a {stored['kind']}; pass one to Learner.load as `ear`")
    if given is not None and "model" not in stored:
        raise InputError(f"{path}: hears with {stored['kind']} features, and has no encoder to replace by {given}")
    return _built(stored if given is None else stored | {"model": given}, _EARS)
