"""From recordings to articulation: `load` and `imitate`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch
from torch import Tensor

import vocallearn
from vocallearn.api.files import describe
from vocallearn.api.imitation import COLUMNS, Imitation, Tracks
from vocallearn.api.recording import Audio, PathLike, Recording, Selection
from vocallearn.api.sections import Section, batches, stitched
from vocallearn.api.speaking import Vocalizer
from vocallearn.api.voices import EVIDENCE, Voicing
from vocallearn.control.controller import Controller
from vocallearn.devices import choose_device
from vocallearn.errors import InputError
from vocallearn.rates import ANALYSIS_RATE, PHASES
from vocallearn.simulators import Muscles, TubeTract
from vocallearn.simulators.muscle_tract import ReachableTube
from vocallearn.simulators.voice import Voice
from vocallearn.storage import fingerprint
from vocallearn.tasks.calibration import Calibration, SensorPaths
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.motor import perform

_DIGITS = 16  # of a digest in the settings


class Model:
    """A learner with its tract, ready for many recordings. `vocallearn.load` makes one.

    Args:
        model: a run directory or checkpoint; by default the pretrained learner.
        voice: "jd3", "own", "woman", "child" or a voice's folder; by default the one that the learner practised with.
        polish: improve the first pass by analysis by synthesis, which takes many times as long.
        simulator: what speaks an imitation: "vtl" for VocalTractLab, or "tube", which is quicker and less exact.
        muscles: move the tract through its muscles.
        controller: a tracking run's directory, for `muscles`.
        member: of that run's ensemble.
        ear: a folder with the learner's encoder, in place of its download.
        calibration: a folder that `calibrate` wrote; imitations then have that speaker's `sensors`.
        device: by default CUDA where it works.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        voice: Voice | PathLike | None = None,
        polish: bool = False,
        simulator: str = "vtl",
        muscles: bool = False,
        controller: PathLike | None = None,
        member: int = 0,
        ear: PathLike | None = None,
        calibration: PathLike | None = None,
        device: str | torch.device | None = None,
    ) -> None:
        if controller and not muscles:
            raise InputError("a controller is for muscles: add --muscles, or muscles=True")
        self.name = os.fspath(model) if model else "pretrained"
        self.polish = polish
        self.device = choose_device(device)
        self.vocalizer = Vocalizer(simulator, self.device)
        controller_path = Path(controller) if controller else None
        self.body = (Muscles.load(controller_path), Controller.load(controller_path)) if muscles else None
        learner = Learner.load(self.name if model else None, member, ear=os.fspath(ear) if ear else None)
        self.voicing = Voicing(voice, learner, Path(model) if model else None, self.device)
        if muscles and not self.voicing.home.is_jd3:
            raise InputError(f"{self.name}: was trained with another speaker file than JD3's, whose muscles these are")
        self.calibration = Calibration.load(Path(calibration), learner) if calibration else None
        self.readout: Callable[[Tensor], Tensor] | None = self.calibration  # makes the track "sensors"
        sensors = self.calibration.layout.columns if self.calibration else []
        self.columns = COLUMNS | {"sensors": dict.fromkeys(sensors, "mm")}
        self.settings = {  # all that its results depend on
            "vocallearn": vocallearn.__version__,
            "learner": _digest(learner),
            "voice": self.voicing.setting,
            "polish": polish,
            "calibration": self.calibration and self.calibration.digest[:_DIGITS],
            "muscles": self.body and _digest(torch.nn.ModuleList(self.body)),
        }
        if self.body and learner.body is None:
            tube: TubeTract = ReachableTube(Muscles.load(controller_path))  # a copy: `body` stays on the CPU
        else:
            tube = self.voicing.tube_to_polish_on(learner)
        self.imitator = Imitator(learner, tube, None if polish else []).to(self.device)

    def __repr__(self) -> str:
        return f"<Model {self.name} on {self.device}, {'polishing' if self.polish else 'one pass'}>"

    @overload
    def imitate(self, audio: Audio, sample_rate: int | None = None, **selection: Any) -> Imitation: ...
    @overload
    def imitate(self, audio: Sequence[Audio], sample_rate: int | None = None, **selection: Any) -> list[Imitation]: ...
    def imitate(self, audio: Any, sample_rate: int | None = None, **selection: Any) -> Imitation | list[Imitation]:
        """As `vocallearn.imitate`, with its `channel`, `start` and `end`."""
        return imitate(audio, sample_rate, model=self, **selection)

    __call__ = imitate

    def results(
        self, recordings: Sequence[Recording], wanted: set[int], workers: int | None = None
    ) -> Iterator[tuple[int, Imitation | InputError]]:
        """Each of the `wanted` indices with its imitation, or with why it has none, as they become ready."""
        pending = set(wanted)
        parts: dict[int, list[Tracks]] = defaultdict(list)
        whole = self.imitator.learner.transcriber is not None
        for batch in batches(recordings, wanted, self.device, workers, whole):
            inferred = iter(self._infer_or_fail([section for section in batch if not section.problem]))
            for section in batch:
                index = section.recording
                tracks = InputError(section.problem) if section.problem else next(inferred)
                if index not in pending:
                    continue
                if isinstance(tracks, Exception):
                    pending.remove(index)
                    parts.pop(index, None)
                    yield index, InputError(describe(recordings[index].path, tracks))
                    continue
                parts[index].append(tracks)
                if section.last:
                    yield index, self._imitation(recordings[index], parts.pop(index))

    def _imitation(self, recording: Recording, parts: list[Tracks]) -> Imitation:
        evidence = np.sum([part.pop(EVIDENCE) for part in parts], 0)
        tracks = _joined(parts)
        return Imitation(recording, tracks, self, self.voicing.fitted(tracks, evidence))

    def _infer_or_fail(self, sections: list[Section]) -> Sequence[Tracks | Exception]:
        """Where a batch fails, each of its sections is tried alone."""
        try:
            return self._infer(sections) if sections else []
        except Exception as error:
            if len(sections) == 1:
                return [error.with_traceback(None)]
        return [self._infer_or_fail([section])[0] for section in sections]

    @torch.no_grad()
    def _infer(self, sections: list[Section]) -> list[Tracks]:
        frames = [section.frames for section in sections]
        phrases = [[] if section.audio is not None else list(section.phrases) for section in sections]
        sensors = SensorPaths(self.imitator.learner, self.readout) if self.readout else None
        plans = self.imitator.from_phrases(phrases, frames, sensors)
        for index, section in enumerate(sections):
            if section.audio is not None:  # for a stored learner with a transcriber
                plans[index] = self.imitator.invert([section.audio], ANALYSIS_RATE)[0].cpu()
        results: list[Tracks] = [{"f0": _real_f0(section)} for section in sections]
        if sensors:
            for tracks, paths in zip(results, sensors.joined(phrases, frames), strict=True):
                tracks["sensors"] = paths.numpy()
        if self.body:
            performances = [perform(plan, *self.body) for plan in plans]
            plans = [performance.articulation for performance in performances]
            for tracks, performance in zip(results, performances, strict=True):
                tracks["muscles"] = performance.commands.numpy()
        for tracks, section, plan in zip(results, sections, plans, strict=True):
            tracks[EVIDENCE] = self.voicing.evidence(section, plan)
        plans = [self.voicing.moved(plan, tracks["f0"][:, 0]) for tracks, plan in zip(results, plans, strict=True)]
        articulation = torch.cat(plans).to(self.device)
        derived = {
            "parameters": articulation,
            "tract_variables": self.voicing.midsagittal.tract_variables(articulation),
            "flesh_points": self.voicing.midsagittal.flesh_points(articulation),
        }
        for name, values in derived.items():
            for tracks, own in zip(results, values.cpu().split(frames), strict=True):
                tracks[name] = own.numpy()
        if not all(np.isfinite(tracks["parameters"]).all() for tracks in results):
            raise InputError("the learner's answer to it is NaN or infinite")
        return results


def load(model: PathLike | None = None, **options: Any) -> Model:
    """The pretrained learner, or a run's, to keep for many calls. `Model` lists the options.

    Example:
        model = vocallearn.load(simulator="tube")
        imitations = model.imitate(["a.wav", "b.wav"])
    """
    return Model(model, **options)


def loaded(model: Model | PathLike | None, options: dict[str, Any]) -> Model:
    if not isinstance(model, Model):
        return load(model, **options)
    if options:
        raise InputError(f"{', '.join(options)}: a loaded model keeps the options that `load` was given")
    return model


@overload
def imitate(audio: Audio, sample_rate: int | None = None, **options: Any) -> Imitation: ...
@overload
def imitate(audio: Sequence[Audio], sample_rate: int | None = None, **options: Any) -> list[Imitation]: ...
def imitate(  # type: ignore[misc]
    audio: Any,
    sample_rate: int | None = None,
    *,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    model: Model | PathLike | None = None,
    **options: Any,
) -> Imitation | list[Imitation]:
    """How the simulated tract says a recording, or each of a list of them. One that cannot be used raises.

    Args:
        audio: a path, or samples as a NumPy array or a tensor.
        sample_rate: of samples, in Hz.
        channel: from 1; by default the mean of all.
        start, end: the stretch to imitate, in seconds. Tables keep the recording's clock.
        model: one from `load`; or, with `options`, what to load.

    Example:
        imitation = vocallearn.imitate("hello.wav")
        imitation.tract_variables["LA"].plot()
    """
    several = isinstance(audio, list | tuple)
    selection = Selection(channel, start, end)
    if several:
        recordings = [Recording.of(item, sample_rate, selection, f"audio-{n}") for n, item in enumerate(audio, 1)]
    else:
        recordings = [Recording.of(audio, sample_rate, selection, "audio")]
    if sample_rate is not None and recordings and all(recording.samples is None for recording in recordings):
        raise InputError("sample_rate is for arrays and tensors; a file says its own")
    if folders := [recording.path for recording in recordings if recording.source and recording.path.is_dir()]:
        raise InputError(f"{folders[0]}: is a folder; give a list of its files, or use `imitate_files` or `extract`")
    imitations = {}
    for index, result in loaded(model, options).results(recordings, set(range(len(recordings)))):
        if isinstance(result, InputError):
            raise result
        imitations[index] = result
    return [imitations[index] for index in range(len(recordings))] if several else imitations[0]


def _real_f0(section: Section) -> np.ndarray:
    """`(frames, 1)` in Hz, NaN where the recording has no voice."""
    f0 = torch.full((section.frames, 1), torch.nan)
    for phrase in section.phrases:
        if phrase.f0 is not None and phrase.voiced is not None:
            frames = phrase.start + torch.arange(len(phrase.f0))
            known = phrase.voiced & (frames >= 0) & (frames < section.frames)
            f0[frames[known], 0] = phrase.f0[known]
    return f0.numpy()


def _joined(parts: list[Tracks]) -> Tracks:
    return {
        name: stitched([part.pop(name) for part in parts], PHASES if name == "muscles" else 1) for name in [*parts[0]]
    }


def _digest(module: torch.nn.Module) -> str:
    weights = {name: value for name, value in module.state_dict().items() if isinstance(value, Tensor)}
    return fingerprint(weights)[:_DIGITS]
