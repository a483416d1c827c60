"""Learning to imitate: any tutor, ear, model and practice."""

from pathlib import Path
from typing import Any

from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.cli.run_directory import METRICS, PENDING_METRICS
from vocallearn.data.syllables import Syllables
from vocallearn.errors import InputError
from vocallearn.features import MFCC, MelPower
from vocallearn.nn import ensemble
from vocallearn.report.recordings import RecordingResults
from vocallearn.report.results import ImitationResults
from vocallearn.report.tensorboard import ImitationMonitor
from vocallearn.simulators import VocalTractLab
from vocallearn.simulators.tube import tube_for
from vocallearn.tasks.checkpoint import CHECKPOINT, export
from vocallearn.tasks.exams import SpeechExam, SyllableExam
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.refinement import Refinement
from vocallearn.tasks.supervised import SupervisedLearning


def run(config: DictConfig, folder: Path) -> None:
    iterations, voice = build.iterations(config), build.instantiate(config.voice)
    members = {"": {}} if "start_from" in config else build.members(config.model, config.seed, config.get("repeats", 1))
    learner = _stored(config, folder, voice) if "start_from" in config else _new(config, list(members.values()))
    practice = build.instantiate(config.practice) if "practice" in config else None
    data = build.instantiate(config.data)
    if isinstance(data, Syllables) != ("listener" in config):
        raise InputError(f"experiment={config.name} does not take this data; leave `experiment` out to get its own")
    if practice is None:
        build.refuse_groups(config, "simulator")
        if learner.forward_model is None:
            raise InputError(f"experiment={config.name} fits a pair of reservoirs on ear=mfcc")
    else:
        practice.check(learner, data)

    exam: SyllableExam | SpeechExam
    callbacks: list[Any]
    if isinstance(data, Syllables):
        exam = SyllableExam(voice, build.scorer(data.corpus, config.listener, voice))
        if isinstance(learner.ear, MFCC):  # it hears the tutor scaled to its own tract
            if learner.floor_db != voice.mfcc.floor_db:
                raise InputError("set floor_db, not ear.floor_db: the tutor's examples and the scores need it too")
            learner.ear.mel = MelPower(warp=1 / build.tract_ratio(data.corpus.tutor, voice))
        settings = {name: build.plain(config) | {"model": member} for name, member in members.items()}
        callbacks = [
            ImitationMonitor(),
            ImitationResults(folder, PENDING_METRICS, f"{config.name}, seed {config.seed}", settings),
        ]
    elif len(members) > 1:
        raise InputError("running speech takes one model, not an ensemble; use a sweep for several")
    else:
        exam = SpeechExam(voice, tube_for(voice, config.weights))
        callbacks = [RecordingResults(folder, PENDING_METRICS, build.plain(config))]
    task = SupervisedLearning(learner, exam) if practice is None else Refinement(learner, exam, practice)
    build.fit(config, folder, task, data, iterations + 1, callbacks, list(members))
    if config.export:
        rank_zero_only(export)(folder, "learner", folder / "learner.ckpt")
    rank_zero_only((folder / PENDING_METRICS).replace)(folder / METRICS)  # only now is the run finished
    if problems := getattr(data, "problems", None):
        raise InputError(f"the run in {folder} has finished, but without these files:\n" + "\n".join(problems))


def _new(config: DictConfig, members: list[dict[str, Any]]) -> Learner:
    return build.learner(members, config.bounded, build.instantiate(config.ear), config.get("components", 1))


def _stored(config: DictConfig, folder: Path, voice: VocalTractLab) -> Learner:
    if given := {"model", "ear"} & set(config):
        raise InputError(f"{' and '.join(sorted(map(str, given)))}: the learner of start_from brings its own")
    path = folder if (folder / CHECKPOINT).exists() else config.start_from
    learner = Learner.load(path, speaker=voice.speaker.digest, ear=config.encoder)
    if learner.closed_form:
        learner.inverse_model, *rest = (ensemble([each]) for each in learner.reservoirs())
        learner.forward_model = rest[0] if rest else None
    return learner
