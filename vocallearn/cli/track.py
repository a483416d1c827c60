"""`vocallearn track`: muscle activations from a user's EMA files."""

import argparse
from pathlib import Path
from typing import Any

import torch

from vocallearn.cli import build
from vocallearn.cli.files import Inputs, free_path, free_stem, with_ending
from vocallearn.cli.muscles import MUSCLES_ENDING, write_muscles
from vocallearn.control.controller import Controller
from vocallearn.data.ema.folds import EmaFolds, Fold
from vocallearn.data.ema.sources import EmaCorpus
from vocallearn.data.ema.stretches import Stretch, Stretches, cut_evenly
from vocallearn.errors import InputError
from vocallearn.evaluation.tracking import tracking_metrics
from vocallearn.formats.ema import SUFFIXES, read_ema
from vocallearn.report.moving_tract import add_moving_tract
from vocallearn.report.tracking import add_network, described, positions, tracking_report
from vocallearn.storage import write_json
from vocallearn.tasks.tracking import CONTROLLER, Condition, Tracking, load_controller

_SHOWN = 8  # recordings in the report


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn track",
        description="Write DIR/<stem>.muscles.csv for each file of one speaker, with metrics.json and report.html.",
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="EMA", help="EST track, MVIEW .mat, CSV, or a folder")
    parser.add_argument(
        "--model", type=Path, metavar="RUN_DIR", help="default: fit on the files, and score on held-out stretches"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options = parser.parse_args(arguments)
    inputs = Inputs(options.files, SUFFIXES)
    recordings = [recording for _, recording in inputs.read(read_ema)]
    if not recordings:
        return 1
    problems: list[str] = []
    stretches = [stretch for recording in recordings for stretch in cut_evenly(recording, problems)]
    if not stretches:
        raise InputError("; ".join(problems))
    corpus = EmaCorpus("the given EMA", {"speaker": stretches}, problems)

    controller = (load_controller(options.model) if options.model else Controller()).to(build.device())
    task = Tracking(controller, {"nominal": Condition()}, baselines=options.model is None)
    with torch.no_grad():
        folds = _apply(task, stretches) if options.model else _fit(task, corpus)
        metrics = described(tracking_metrics(folds, CONTROLLER), corpus)
        page = tracking_report("Tracking", metrics)
        for index, recording in enumerate(recordings):
            stem = free_stem(options.out, recording.name, MUSCLES_ENDING)
            motion, tracked = write_muscles(controller, recording, with_ending(stem, MUSCLES_ENDING))
            if index < _SHOWN:
                page.section(stem.name, "The whole recording, through the controller.")
                add_moving_tract(page, controller, tracked.position, tracked.activation)
                page.figure(positions(motion[:, :12], tracked.position), "Measured and tracked")
    if options.model is None:
        add_network(page, controller, folds)
    report, scores = free_path(options.out / "report.html"), free_path(options.out / "metrics.json")
    page.write(report)
    write_json(scores, metrics)
    print(*problems, f"Held-out position RMSE: {metrics['position_rmse_mm']:.3f} mm", f"Report: {report}", sep="\n")
    return int(inputs.failed)


def _fit(task: Tracking, corpus: EmaCorpus) -> list[dict[str, Any]]:
    """Cross-validate, then fit the controller on everything."""
    data, device = EmaFolds(corpus), task.controller.rest.device
    folds = [task.run_fold(Fold(*(part.to(device) for part in data.fold(index)))) for index in range(len(data.splits))]
    everything = Stretches.of(corpus.speakers["speaker"]).to(device)
    task.fit_speaker(everything)
    task.controller.network = task.fit_networks(task.controller.plant(), everything)["network"]
    return folds


def _apply(task: Tracking, stretches: list[Stretch]) -> list[dict[str, Any]]:
    """A stored controller needs only this speaker's mean posture."""
    test = Stretches.of(stretches).to(task.controller.rest.device)
    task.controller.place(test.motion[test.scored])
    return [task.score(test, lambda plant: {"network": task.controller.network})]
