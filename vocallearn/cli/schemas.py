"""Hydra's structured configs, made from the signatures of the classes that the YAML files name.

So a key, its type and its default stand once, in Python, and a YAML file holds only what differs. It takes a class by
`/schema/NAME@KEY` in its defaults list.
"""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, BooleanNode, IntegerNode, OmegaConf, StringNode

from vocallearn.cli import build
from vocallearn.cli.choices import choice
from vocallearn.tasks.judge import LISTENER
from vocallearn.tasks.practice.presets import RLS

# `build.learner` gives these their sizes.
_NETWORKS = ("nn.ConvNetwork", "nn.EchoStateNetwork", "nn.ExtremeLearningMachine", "nn.GRUNetwork")
_OTHER_CLASSES = (
    "control.loop.AdaptiveLaw",
    "data.corpus.Corpus",
    "data.ema.corpora.synthetic",
    "data.ema.folds.EmaFolds",
    "data.ema.folds.EmaFolds.of_folder",
    "data.recordings.Recordings",
    "data.sentences.Sentences",
    "data.syllables.TutorSyllables",
    "data.syllables.TutorSyllables.of_folder",
    "data.syllables.TutorSyllables.of_words",
    "data.trials.Trials",
    "features.MFCC",
    "features.SpeechEncoder",
    "nn.FuzzyNetwork",
    "nn.Growth",
    "nn.Replay",
    "simulators.Muscles.load",
    "simulators.VocalTractLab",
    "simulators.perturbations.BiteBlock",
    "simulators.perturbations.FormantShift",
    "simulators.perturbations.JawLoad",
    "tasks.practice.babbling.Babbling",
    "tasks.practice.fit.FitPractice",
    "tasks.practice.gradient.GradientPractice",
    "tasks.practice.strategies.Polish",
    "tasks.practice.strategies.Recall",
)
# `/defaults/NAME` has the defaults of just these arguments, for keys that stand apart from their class.
_LOOSE_KEYS = {
    "learner": ("cli.build.learner", ("repeats", "bounded", "components")),
    "cross_validation": ("training.CrossValidation", ("resynthesised", "ridges")),
    "ear_fitting": ("training.EarFitting", ("rank", "iterations", "steps", "learning_rate")),
    "tracking": ("training.Tracking", ("targets", "baselines")),
    "adaptive_speaker": ("tasks.adaptation.AdaptiveSpeaker", ("hearing", "forgetting", "gains", "delay", "voice")),
    "plant": (
        "simulators.mass_spring.MassSpringTract",
        ("mismatch", "stiffening", "contact_stiffness", "sensor_noise", "delay"),
    ),
}
_FIXED_IN_A_RUN = ("generator", "sample_rate", "frame_rate", "any_pitch", "digest")
# The hints that OmegaConf can check and convert to. `check_settings` holds the other values against theirs.
_TYPES: dict[Any, Any] = {
    **{hint: hint for hint in (bool, int, float, str, int | None, float | None)},
    **{Sequence[item]: list[item] for item in (int, float, str)},  # type: ignore[valid-type]
}


def register() -> None:
    """Importing `vocallearn.conf` calls this, so every way of composing its configs finds them."""
    store = ConfigStore.instance()
    for path in (*_NETWORKS, *_OTHER_CLASSES):
        left_out = (*_FIXED_IN_A_RUN, "in_features", "out_features") if path in _NETWORKS else _FIXED_IN_A_RUN
        store.store(_short_name(path), _schema(f"vocallearn.{path}", left_out), group="schema")
    for name, (path, keys) in _LOOSE_KEYS.items():
        parameters = inspect.signature(build.locate(f"vocallearn.{path}")).parameters
        store.store(name, {key: parameters[key].default for key in keys}, group="defaults")
    store.store("listener", LISTENER, group="defaults")
    store.store("rls", RLS, group="defaults")
    run = {"name": StringNode(MISSING), "seed": IntegerNode(0), "export": BooleanNode(False)}
    store.store("run", run, group="defaults")
    OmegaConf.register_new_resolver("vocallearn.if_equal", _if_equal, replace=True)
    OmegaConf.register_new_resolver("vocallearn.choice", choice, replace=True)


def _short_name(path: str) -> str:
    """`data.ema.folds.EmaFolds.of_folder` is `EmaFolds_of_folder`."""
    *_, owner, name = path.split(".")
    return f"{owner}_{name}" if owner[0].isupper() else name


def _schema(path: str, left_out: Sequence[str]) -> type:
    """A dataclass with `_target_`, and each argument that is required or has a default that YAML can hold."""
    target = build.locate(path)
    hints = build.type_hints(target)
    fields: list[Any] = [("_target_", str, path)]
    for name, parameter in inspect.signature(target).parameters.items():
        default = MISSING if parameter.default is parameter.empty else parameter.default
        if name not in left_out and isinstance(default, None | bool | int | float | str | tuple):
            kind = Any if name in build.SPANNING else _TYPES.get(hints[name], Any)
            fields.append((name, kind, dataclasses.field(default_factory=_factory(default))))
    return dataclasses.make_dataclass(target.__name__, fields)


def _factory(default: Any) -> Callable[[], Any]:
    return lambda: list(default) if isinstance(default, tuple) else default


def _if_equal(value: Any, option: Any, then: Any, otherwise: Any) -> Any:
    return then if value == option else otherwise
