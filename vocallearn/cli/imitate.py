"""`vocallearn imitate`: recordings in, and the simulated tract's imitations of them out."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from vocallearn.cli import build
from vocallearn.cli.files import Inputs, free_path, free_stem, with_ending
from vocallearn.cli.muscles import MUSCLES_ENDING, write_muscles
from vocallearn.features.hearing import hear
from vocallearn.formats.audio import SUFFIXES, read_audio, write_audio
from vocallearn.formats.ema import Recording
from vocallearn.formats.tract_sequence import TRACT_VALUES, format_tract_sequence
from vocallearn.report.moving_tract import add_moving_tract
from vocallearn.report.page import Page, Sound
from vocallearn.report.recordings import add_recording
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.storage import write_atomically
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.tracking import load_controller

_ENDINGS = (".wav", ".tract.txt", MUSCLES_ENDING)
_BATCH_SECONDS = 120
_SHOWN = 50  # recordings in the report


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    voice = VocalTractLab()
    learner = Learner.load(options.model, options.member, voice.speaker.digest)
    imitator = Imitator(learner, TubeTract(floor_db=learner.floor_db), [] if options.fast else None).to(build.device())
    controller = load_controller(options.controller) if options.muscles else None
    page = Page("Imitations", "Each recording, and what the simulated vocal tract made of it, spoken by VocalTractLab.")
    inputs, done = Inputs(options.files, SUFFIXES), 0
    for batch in _batches(inputs.read(lambda path: read_audio(path, voice.sample_rate)), voice.sample_rate):
        articulations = [each.cpu() for each in imitator([hear(audio, voice.sample_rate) for _, audio in batch])]
        for (path, original), articulation, audio in zip(batch, articulations, voice.speak(articulations), strict=True):
            stem = free_stem(options.out, path.stem, *_ENDINGS)
            write_audio(with_ending(stem, ".wav"), audio, voice.sample_rate)
            write_atomically(with_ending(stem, ".tract.txt"), format_tract_sequence(articulation, voice.frame_rate))
            print(f"{path} -> {stem}.wav")
            if shown := (done := done + 1) <= _SHOWN:
                add_recording(page, stem.name, {"original": original, "imitation": audio}, voice, articulation)
            if controller is not None:
                points = Recording(
                    stem.name, voice.flesh_points(articulation[:, :TRACT_VALUES]).numpy(), voice.frame_rate
                )
                with torch.no_grad():
                    _, tracked = write_muscles(controller, points, with_ending(stem, MUSCLES_ENDING))
                if shown:
                    add_moving_tract(
                        page, controller, tracked.position, tracked.activation, Sound(audio, voice.sample_rate)
                    )
    if done:
        page.write(report := free_path(options.out / "report.html"))
        print(f"Report: {report}")
    return int(inputs.failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vocallearn imitate",
        description="Write DIR/<stem>.wav and <stem>.tract.txt for each recording, and report.html. "
        "A name that is taken gets -2, -3 and so on.",
    )
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="AUDIO", help="any file that soundfile reads, or a folder"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--model", type=Path, metavar="RUN_DIR", help="default: the pretrained learner")
    parser.add_argument("--member", type=int, default=0, metavar="N", help="which member of that run's ensemble")
    parser.add_argument("--fast", action="store_true", help="one pass, without polishing")
    parser.add_argument(
        "--muscles", action="store_true", help="also write <stem>.muscles.csv, and show the moving tract"
    )
    parser.add_argument("--controller", type=Path, metavar="RUN_DIR", help="a tracking run, for --muscles")
    return parser


def _batches(recordings: Iterator[tuple[Path, Tensor]], sample_rate: int) -> Iterator[list[tuple[Path, Tensor]]]:
    """Groups that stay small also when padded to their longest recording."""
    batch: list[tuple[Path, Tensor]] = []
    for recording in recordings:
        longest = max(len(audio) for _, audio in [*batch, recording])
        if batch and longest * (len(batch) + 1) > _BATCH_SECONDS * sample_rate:
            yield batch
            batch = []
        batch.append(recording)
    if batch:
        yield batch
