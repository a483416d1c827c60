"""What `imitate` and `evaluate` share: the learner's options, and the files that an imitation is written to."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from vocallearn.cli import build
from vocallearn.cli.files import free_stem, with_ending
from vocallearn.cli.muscles import MUSCLES_ENDING
from vocallearn.data.ema.flesh_points import FleshPoints
from vocallearn.formats.audio import write_audio
from vocallearn.formats.ema import CHANNELS
from vocallearn.formats.spreadsheet import write_time_series
from vocallearn.formats.tract_sequence import format_tract_sequence
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.storage import write_atomically
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner

SHOWN = 50  # recordings in a report
_ENDINGS = (".wav", ".tract.txt", ".params.csv", ".ema.csv", MUSCLES_ENDING)
_BATCH_SECONDS = 120


@dataclass
class Imitation:
    source: Path
    stem: Path  # of the files that were written
    original: Tensor  # (samples,)
    audio: Tensor  # (samples,)
    articulation: Tensor  # (time, 30)
    flesh_points: Tensor  # (time, 12)


def add_learner_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--model", type=Path, metavar="RUN_DIR", help="default: the pretrained learner")
    parser.add_argument("--member", type=int, default=0, metavar="N", help="which member of that run's ensemble")
    parser.add_argument("--ear", metavar="DIR", help="a copy of the learner's encoder, in place of its download")
    parser.add_argument("--channel", type=int, metavar="N", help="of each recording, from 1; default: the mean of all")
    parser.add_argument("--fast", action="store_true", help="one pass, without polishing")


class Mimic:
    """The learner that the options name, with VocalTractLab as its voice."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.voice = VocalTractLab()
        learner = Learner.load(options.model, options.member, self.voice.speaker.digest, options.ear)
        tube = TubeTract(floor_db=learner.floor_db)
        self.imitator = Imitator(learner, tube, [] if options.fast else None).to(build.device())
        self.flesh_points = FleshPoints(self.voice)

    def __call__(self, recordings: Iterator[tuple[Path, Tensor]], folder: Path) -> Iterator[list[Imitation]]:
        """Imitate sounds at the voice's rate batch by batch, and write the results. Nothing is overwritten."""
        rate = self.voice.sample_rate
        for batch in _batches(recordings, rate):
            moves = [each.cpu() for each in self.imitator.invert([audio for _, audio in batch], rate)]
            yield [
                self._write(folder, *recording, audio, articulation)
                for recording, audio, articulation in zip(batch, self.voice.speak(moves), moves, strict=True)
            ]

    def _write(self, folder: Path, source: Path, original: Tensor, audio: Tensor, articulation: Tensor) -> Imitation:
        stem, points, voice = free_stem(folder, source.stem, *_ENDINGS), self.flesh_points(articulation), self.voice
        write_audio(with_ending(stem, ".wav"), audio, voice.sample_rate)
        write_atomically(with_ending(stem, ".tract.txt"), format_tract_sequence(articulation, voice.frame_rate))
        write_time_series(with_ending(stem, ".params.csv"), PARAMETERS, articulation.numpy(), voice.frame_rate, 5)
        write_time_series(with_ending(stem, ".ema.csv"), CHANNELS, points.numpy(), voice.frame_rate, 2)
        print(f"{source} -> {stem}.wav", flush=True)
        return Imitation(source, stem, original, audio, articulation, points)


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
