"""Fit a readout to one speaker's articulography, and say how good it is on texts that it was not fitted to."""

import copy
import dataclasses
import logging
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from vocallearn.api.folder import OutputFolder
from vocallearn.api.job import Files, Recordings
from vocallearn.api.model import Model, loaded
from vocallearn.api.recording import PathLike, Recording, Selection, recordings_under
from vocallearn.errors import InputError
from vocallearn.evaluation.repetitions import fold_numbers, text_numbers
from vocallearn.formats import ema
from vocallearn.formats.ema.layout import Layout
from vocallearn.formats.metrics import METRICS
from vocallearn.formats.spreadsheet import write_records
from vocallearn.formats.text import file_beside
from vocallearn.formats.transcripts import find_transcript, is_timed_text
from vocallearn.rates import ANALYSIS_RATE
from vocallearn.report.calibration_page import calibration_report
from vocallearn.storage import write_json
from vocallearn.tasks.calibration import CALIBRATION, Calibration, identity_of
from vocallearn.tasks.calibration_fitting import CrossValidation, Example, cross_validate, fit

_log = logging.getLogger(__name__)
METRICS_VERSION = 1
MOST_MINUTES = 120  # of EMA; what was heard is kept in memory
_FOLDS = 5
_FURTHEST = 15  # mm by which a recording's sensors may lie from their usual places, on average
_AFTER_EMA = 1.0  # s of sound that are heard


@dataclass
class Calibrated:
    path: Path  # the file, for `calibration=`
    metrics: dict[str, Any]  # as in metrics.json
    files: list[dict[str, Any]]  # the rows of files.csv
    problems: list[str]  # a line for each recording that was left out
    report: Path


@dataclass
class _Utterance:
    recording: Recording
    measured: ema.EmaRecording
    text: str | None


def calibrate(
    files: Files,
    out: PathLike,
    *,
    texts: str | None = None,
    sensors: Mapping[str, str | int] | None = None,
    rate: float | None = None,
    channel: int | None = None,
    progress: bool = True,
    model: Model | PathLike | None = None,
    **options: Any,
) -> Calibrated:
    """Write `calibration.safetensors`, `metrics.json`, `files.csv` and `report.html` for one speaker's recordings.

    Args:
        texts: a regular expression for the part of a file's name that says its text. By default repetitions are known
            by their transcripts, and without those by their sound.
        sensors, rate: as for `evaluate`.
        progress: show a bar.
        options: `member`, `ear` and `device`, as for `load`.

    Example:
        vocallearn.calibrate("session", "anna")
        vocallearn.imitate("new.wav", calibration="anna").sensors
    """
    if unused := options.keys() - {"member", "ear", "device"}:
        raise InputError(f"{', '.join(sorted(unused))}: a calibration reads the learner's first pass alone")
    pattern = _compiled(texts)
    inputs = Recordings(files, Selection(channel), recordings_under)
    utterances = _of_one_speaker(_read(inputs, pattern, sensors, rate), inputs)
    _check_enough(len(utterances), "recordings with EMA that can be used")
    model = loaded(model, options)
    if model.polish or model.body or model.calibration:
        raise InputError("calibrate needs a model that was loaded with polish=False, and no muscles or calibration")
    identity = identity_of(model.imitator.learner)
    heard = model.imitator.learner.ear.out_features

    with OutputFolder(Path(out), "calibration", {}) as folder:
        clock = [time.perf_counter()]
        utterances, examples = _hear(utterances, model, inputs, progress)
        _check_enough(len(examples), "recordings with EMA that can be used")
        clock.append(time.perf_counter())
        layout = Layout.of(utterances[0].measured)
        digests = sorted(utterance.recording.digest for utterance in utterances)
        calibration = Calibration(fit(examples, heard), layout, identity, digests)
        clock.append(time.perf_counter())
        groups, folds = _split(utterances, examples, heard)
        _log.info("Cross-validating %d recordings of %d texts", len(examples), len(set(groups)))
        validation = cross_validate(examples, folds, heard)
        clock.append(time.perf_counter())

        inputs.problems.sort()  # or their order would be the workers'
        rows = _rows(utterances, examples, groups, folds, validation)
        metrics = validation.summary(layout.columns) | {
            "files": len(examples),
            "minutes": sum(example.seconds for example in examples) / 60,
            "texts": len(set(groups)),
            "texts_known_by": _known_by(utterances, pattern),
            "folds": len(set(folds)),
            "axes": dict(zip(("back", "up"), layout.axes, strict=True)),
            "seconds": dict(zip(("hearing", "fitting", "cross_validation"), np.diff(clock).tolist(), strict=True)),
            "model": model.name,
            "device": str(model.device),
            "problems": inputs.problems,
            "format_version": METRICS_VERSION,
        }
        writers = {
            CALIBRATION: calibration.save,
            "files.csv": lambda path: write_records(path, rows),
            "report.html": calibration_report(metrics, rows, examples, validation.paths).write,
            METRICS: lambda path: write_json(path, metrics),
        }
        path, _, report, _ = folder.write_summary(repr([inputs.subject, identity]), writers)
    return Calibrated(path, metrics, rows, inputs.problems, report)


def _compiled(texts: str | None) -> re.Pattern[str] | None:
    try:
        return None if texts is None else re.compile(texts)
    except re.error as error:
        raise InputError(f"texts: '{texts}' is not a regular expression: {error}") from None


def _read(
    inputs: Recordings, pattern: re.Pattern[str] | None, sensors: Mapping[str, str | int] | None, rate: float | None
) -> list[_Utterance]:
    """Those that have EMA beside them. The others are named."""
    utterances = []
    seconds = 0.0
    for recording in inputs.names:
        path = recording.path
        with inputs.naming(path):
            positions = file_beside(path, ema.SUFFIXES)
            if positions is None or is_timed_text(positions):
                cause = f"has no EMA ({', '.join(ema.SUFFIXES)}) beside it" if path.exists() else "no such file"
                raise InputError(f"{path}: {cause}")
            measured = ema.read_ema(positions, sensors, rate, any_pitch=True)
            selection = dataclasses.replace(
                recording.selection, end=max(0, measured.start + measured.seconds) + _AFTER_EMA
            )
            utterances.append(_Utterance(Recording(path, selection), measured, _text_of(path, pattern)))
            seconds += selection.end or 0
        if seconds > 60 * MOST_MINUTES:
            raise InputError(f"the limit is {MOST_MINUTES} minutes of recordings, and a few are enough; give fewer")
    return utterances


def _text_of(path: Path, pattern: re.Pattern[str] | None) -> str | None:
    """What is the same for all repetitions, if anything says so."""
    if pattern is None:
        return "".join(filter(str.isalnum, (find_transcript(path) or "").casefold())) or None
    match = pattern.search(path.stem)
    if match is None or not match[0]:
        raise InputError(f"{path}: '{pattern.pattern}' finds no text in its name")
    return repr(match.groups() or match[0])


def _of_one_speaker(utterances: list[_Utterance], inputs: Recordings) -> list[_Utterance]:
    """Those with the commonest sensors and axes, in the usual places. The others are named."""
    if not utterances:
        return []
    ((layout, _),) = Counter(Layout.of(utterance.measured) for utterance in utterances).most_common(1)
    places = np.array([np.nanmedian(layout.from_channels(utterance.measured.positions), 0) for utterance in utterances])
    usual = np.quantile(places, 0.5, 0, method="lower")
    distances = np.linalg.norm((places - usual).reshape(len(places), -1, 2), axis=2).mean(1)
    kept = []
    for utterance, distance in zip(utterances, distances, strict=True):
        path = utterance.recording.path
        if (own := Layout.of(utterance.measured)) != layout:
            inputs.fail(f"{path}: its EMA has {own}, and that of most others has {layout}")
        elif distance > _FURTHEST:
            inputs.fail(f"{path}: its sensors lie {distance:.0f} mm from the others'; give one speaker and one session")
        else:
            kept.append(utterance)
    return kept


def _hear(
    utterances: list[_Utterance], model: Model, inputs: Recordings, progress: bool
) -> tuple[list[_Utterance], list[Example]]:
    """Those that could be heard, in their order, and their examples."""
    listener = copy.copy(model)
    listener.readout = torch.nn.Identity()  # so its "sensors" are the inputs of a calibration
    recordings = [utterance.recording for utterance in utterances]
    results = listener.results(recordings, set(range(len(recordings))))
    examples = {}
    for index, result in tqdm(results, total=len(recordings), unit="file", disable=not progress):
        with inputs.naming(recordings[index].path):
            if isinstance(result, InputError):
                raise result
            audio = result.original_excerpt(ANALYSIS_RATE, 0, result.frames - 1)
            heard = torch.from_numpy(result.tracks["sensors"])
            examples[index] = Example.of(utterances[index].measured, audio, heard, result.tracks["flesh_points"])
    return [utterances[index] for index in sorted(examples)], [examples[index] for index in sorted(examples)]


def _split(utterances: list[_Utterance], examples: list[Example], heard: int) -> tuple[list[int], list[int]]:
    """The number of each one's text, and of its fold."""
    texts = [utterance.text for utterance in utterances]
    groups = text_numbers(texts, [example.heard_in_speech(heard) for example in examples])
    advice = "; if they only sound alike, give transcripts or --texts" if None in texts else ""
    _check_enough(len(set(groups)), "different texts", advice)
    return groups, fold_numbers(groups, [example.seconds for example in examples], min(_FOLDS, len(set(groups))))


def _check_enough(count: int, things: str, advice: str = "") -> None:
    if count < 2:
        raise InputError(f"cross-validation needs 2 or more {things}, and there are {count}{advice}")


def _known_by(utterances: list[_Utterance], pattern: re.Pattern[str] | None) -> str:
    if pattern:
        return "name"
    return " or ".join(sorted({"transcript" if utterance.text else "sound" for utterance in utterances}, reverse=True))


def _rows(
    utterances: list[_Utterance],
    examples: list[Example],
    groups: list[int],
    folds: list[int],
    validation: CrossValidation,
) -> list[dict[str, Any]]:
    columns = Layout.of(utterances[0].measured).columns
    return [
        {
            "file": str(utterance.recording.path),
            "seconds": round(examples[index].seconds, 2),
            "text": groups[index] + 1,
            "fold": folds[index] + 1,
        }
        | validation.row(index, columns)
        for index, utterance in enumerate(utterances)
    ]
