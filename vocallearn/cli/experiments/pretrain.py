"""A learner for human tutors: first its transcriber, then its reservoirs, both on synthetic voices."""

from pathlib import Path

from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.cli.experiments import imitation
from vocallearn.tasks.checkpoint import read_checkpoint, write_checkpoint
from vocallearn.tasks.transcriber import Transcriber
from vocallearn.tasks.transcriber_fitting import TranscriberFitting


def run(config: DictConfig, folder: Path) -> None:
    transcriber, finished = Transcriber(config.seed), folder / "checkpoints" / "transcriber.ckpt"
    if not finished.exists():
        task = TranscriberFitting(transcriber, config.transcriber.learning_rate)
        build.descend(config, folder, "transcriber", task, build.instantiate(config.data).voices())
        write_checkpoint(finished, {"state_dict": transcriber.state_dict()})
    transcriber.load_state_dict(read_checkpoint(finished)["state_dict"])
    imitation.run(config, folder, transcriber.requires_grad_(False))
