"""A learner in a checkpoint: its structure as plain values, beside its state."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from vocallearn.checkpoint import PRETRAINED, read_checkpoint, shareable, state_under, write_checkpoint
from vocallearn.errors import InputError
from vocallearn.features import MFCC, SpeechEncoder
from vocallearn.nn import ConvNetwork, EchoStateNetwork, ExtremeLearningMachine, GRUNetwork, Replay
from vocallearn.simulators import Muscles, TubeTract
from vocallearn.storage import load_whole
from vocallearn.tasks.transcriber import Transcriber

_OWN_CLASSES: dict[str, Callable[..., nn.Module]] = {
    kind.__name__: kind for kind in (MFCC, SpeechEncoder, EchoStateNetwork, ConvNetwork, GRUNetwork)
}


def learner_structure(learner: Any) -> dict[str, Any]:
    """What a checkpoint holds beside the state."""
    return {
        "networks": [_described(learner.forward_model), _described(learner.inverse_model)],
        "ear": learner.ear.structure(),
        "replay": learner.replay.settings,
        "bounded": learner.bounded,
        "components": learner.components,
        "speaker": learner.speaker,
        "transcriber": learner.transcriber is not None,
        "muscles": learner.body is not None,
        "tube": learner.tube is not None,
        "ear_weights": True,
    }


def ear_identity(structure: Mapping[str, Any]) -> dict[str, Any]:
    """What tells an ear from another. An encoder's digest stands for its folder and its adapter."""
    return {name: value for name, value in structure.items() if name not in ("model", "adapter")}


def save_learner(learner: Any, path: Path) -> None:
    state = shareable(learner.state_dict(prefix="learner."))
    write_checkpoint(path, {"learner": learner_structure(learner), "state_dict": state})


def load_learner(
    learner_class: Any, path: str | Path | None, member: int, speaker: str | None, given: Mapping[str, Any]
) -> Any:
    """See `Learner.load`. `given` holds the user's own parts by the name of their argument, or None."""
    path = path or PRETRAINED / "learner.ckpt"
    checkpoint = read_checkpoint(path, "learner")
    stored = checkpoint["learner"]
    if None not in (speaker, stored["speaker"]) and speaker != stored["speaker"]:
        raise InputError(f"{path}: was trained with another speaker file, and its movements do not fit this tract")
    state = _of_member(state_under("learner", checkpoint), member, path)
    learner = learner_class(
        forward_model=_part("forward_model", stored["networks"][0], given["forward_model"], path),
        inverse_model=_part("inverse_model", stored["networks"][1], given["inverse_model"], path),
        bounded=stored["bounded"],
        ear=_ear(stored["ear"], given["ear"], path),
        components=stored["components"],
        replay=Replay(**stored["replay"]),
        body=Muscles() if stored["muscles"] else None,
    )
    if stored["transcriber"]:
        learner.transcriber = Transcriber().requires_grad_(False)
    if stored["tube"]:
        learner.tube = TubeTract(limits=state.get("tube.geometry.limits")).requires_grad_(False)
        learner.tube.speaker = stored["speaker"]
    if not stored["ear_weights"]:
        state |= learner.ear.state_dict(prefix="ear.")
    load_whole(learner, state, path)
    learner.speaker = stored["speaker"]
    learner.started = True
    return learner.eval()


def _of_member(state: dict[str, Tensor], member: int, path: str | Path) -> dict[str, Tensor]:
    ridge = state.get("inverse_model.readout.ridge")
    ensemble = ridge is not None and ridge.ndim > 0
    count = len(state["inverse_model.readout.ridge"]) if ensemble else 1
    if not 0 <= member < count:
        raise InputError(f"{path}: has members 0 to {count - 1}, and no member {member}")
    return {name: value[member] if ensemble and "_model." in name else value for name, value in state.items()}


def _ear(structure: dict[str, Any], given: Any, path: str | Path) -> Any:
    if isinstance(given, str | Path):
        if "model" not in structure:
            raise InputError(f"{path}: hears with {structure['kind']} features, and has no encoder to replace")
        return _part("ear", structure | {"model": given}, None, path)
    if given is not None:
        own = given.structure()
        differing = [key for key, value in ear_identity(structure).items() if own.get(key) != value]
        if differing:
            raise InputError(f"{path}: was trained with another ear than the given one: its {differing[0]} differs")
    return _part("ear", structure, given, path)


def _part(name: str, structure: dict[str, Any] | None, given: Any, path: str | Path) -> Any:
    if given is not None or structure is None:
        return given
    settings = dict(structure)
    kind = settings.pop("kind")
    if kind not in _OWN_CLASSES:
        raise InputError(f"{path}: has a {kind}; pass one to Learner.load as `{name}`")
    return _OWN_CLASSES[kind](**settings)


def _described(model: Any) -> dict[str, Any] | None:
    if model is None:
        return None
    kind = EchoStateNetwork if type(model) is ExtremeLearningMachine else type(model)
    if kind in _OWN_CLASSES.values():
        return {"kind": kind.__name__} | model.structure()
    return {"kind": f"{kind.__module__}.{kind.__qualname__}"}
