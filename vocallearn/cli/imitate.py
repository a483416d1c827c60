"""`vocallearn imitate`: recordings in, and the simulated tract's imitations of them out."""

import argparse
from itertools import chain
from pathlib import Path

import torch

from vocallearn.cli.files import Inputs, free_path, with_ending
from vocallearn.cli.mimic import SHOWN, Mimic, add_learner_options
from vocallearn.cli.muscles import MUSCLES_ENDING, write_muscles
from vocallearn.control.controller import Controller
from vocallearn.errors import InputError
from vocallearn.formats.audio import audio_under, read_audio
from vocallearn.formats.ema import EmaRecording
from vocallearn.report.moving_tract import add_moving_tract
from vocallearn.report.page import Page, Sound
from vocallearn.report.speech_page import add_recording


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if options.controller and not options.muscles:
        raise InputError("--controller is for --muscles")
    mimic, inputs, done = Mimic(options), Inputs(options.files, audio_under, "audio"), 0
    voice, controller = mimic.voice, Controller.load(options.controller) if options.muscles else None
    page = Page("Imitations", "Each recording, and what the simulated vocal tract made of it, spoken by VocalTractLab.")
    recordings = inputs.read(lambda path: read_audio(path, voice.sample_rate, options.channel))
    for done, each in enumerate(chain.from_iterable(mimic(recordings, options.out)), 1):
        if done <= SHOWN:
            sounds = {"original": each.original, "imitation": each.audio}
            add_recording(page, each.stem.name, sounds, voice, each.articulation)
        if controller is not None:
            points = EmaRecording(each.stem.name, each.flesh_points.numpy(), voice.frame_rate)
            with torch.no_grad():
                _, tracked = write_muscles(controller, points, with_ending(each.stem, MUSCLES_ENDING))
            if done <= SHOWN:
                sound = Sound(each.audio, voice.sample_rate)
                add_moving_tract(page, controller, tracked.position, tracked.activation, sound)
    if done:
        page.write(report := free_path(options.out / "report.html"))
        print(f"Report: {report}")
    return int(inputs.failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vocallearn imitate",
        description="Write DIR/<stem>.wav, .params.csv, .ema.csv and .tract.txt for each recording, and report.html. "
        "A name that is taken gets -2, -3 and so on.",
    )
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="AUDIO", help="recordings in any usual format, or folders"
    )
    add_learner_options(parser)
    parser.add_argument(
        "--muscles", action="store_true", help="also write <stem>.muscles.csv, and show the moving tract"
    )
    parser.add_argument("--controller", type=Path, metavar="RUN_DIR", help="a tracking run, for --muscles")
    return parser
