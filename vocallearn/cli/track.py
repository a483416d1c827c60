"""`vocallearn track`: muscle activations from a user's EMA files."""

import argparse
from pathlib import Path

import torch

from vocallearn.cli import build
from vocallearn.cli.files import Inputs, free_path, free_stem, with_ending
from vocallearn.cli.muscles import MUSCLES_ENDING, write_muscles
from vocallearn.control.controller import Controller
from vocallearn.data.ema.corpora import EmaCorpus
from vocallearn.data.ema.folds import EmaFolds
from vocallearn.data.ema.stretches import Stretches, cut_evenly
from vocallearn.errors import InputError
from vocallearn.evaluation.tracking_errors import tracking_metrics
from vocallearn.formats.ema import ema_under, read_ema
from vocallearn.report.moving_tract import add_moving_tract
from vocallearn.report.tracking_page import add_network, positions, tracking_report
from vocallearn.storage import write_json
from vocallearn.training.tracking import CONTROLLER, Tracking

_SHOWN = 8  # recordings in the report


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn track",
        description="Write DIR/<stem>.muscles.csv for each file of one speaker, with metrics.json and report.html.",
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="EMA", help=".ema, .mat, .pos, .txy, CSV, or folders")
    parser.add_argument(
        "--model", type=Path, metavar="RUN_DIR", help="default: fit on the files, and score on held-out stretches"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--sensors", type=_sensors, metavar="UL=8,LL=9,...", help="their numbers from 1, or names")
    parser.add_argument("--rate", type=float, metavar="HZ", help="of files that do not say it")
    options = parser.parse_args(arguments)
    inputs = Inputs(options.files, ema_under, "EMA")
    recordings = [recording for _, recording in inputs.read(lambda path: read_ema(path, options.sensors, options.rate))]
    if not recordings:
        return 1
    problems: list[str] = []
    stretches = [stretch for recording in recordings for stretch in cut_evenly(recording, problems)]
    if not stretches:
        raise InputError("; ".join(problems))
    corpus = EmaCorpus("the given EMA", {"speaker": stretches}, problems)
    corpus.absent = tuple(sorted({name for recording in recordings for name in recording.absent}))

    controller = (Controller.load(options.model) if options.model else Controller()).to(build.device())
    task = Tracking(controller, baselines=options.model is None)
    with torch.no_grad():
        folds = [task.score_stored(Stretches.of(stretches))] if options.model else task.fit_all(EmaFolds(corpus))
        metrics = tracking_metrics(folds, CONTROLLER, corpus.absent) | {"data": corpus.summary()}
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


def _sensors(text: str) -> dict[str, str]:
    return {name.strip().upper(): own for name, _, own in (each.partition("=") for each in text.split(","))}
