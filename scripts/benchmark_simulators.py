"""Time TubeTract beside VocalTractLab's pool, the closed control loop, and inversion in one pass."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch

from vocallearn.control.controller import Controller, at_control_rate
from vocallearn.control.loop import track
from vocallearn.control.pid import Gains
from vocallearn.data.corpus import Corpus
from vocallearn.data.ema.corpora import synthetic
from vocallearn.data.ema.stretches import Stretches
from vocallearn.formats.audio import SUFFIXES, read_audio
from vocallearn.formats.text import files_under
from vocallearn.simulators import TubeTract
from vocallearn.simulators.mass_spring import CONTROL_RATE
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner


def seconds(job: Callable[..., object], *arguments: object, runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        job(*arguments)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return min(times)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--speech", type=Path, metavar="DIR", help="recordings to invert")
    options = parser.parse_args()
    device = options.device
    corpus, tube = Corpus(), TubeTract().to(device)
    tutor, voice = corpus.load(corpus.takes([0])), corpus.tutor

    reference = 32 / seconds(voice, tutor.articulation[:32], runs=1)
    print(f"VocalTractLab's pool: {reference:.1f} utterances/s")
    batch = tutor.articulation.repeat(1 if device == "cpu" else 32, 1, 1).to(device)
    for name, output in (("features", tube.features), ("waveform", tube)):
        base, more, longer = (seconds(output, x) for x in (batch, batch.repeat(10, 1, 1), batch.repeat(1, 10, 1)))
        print(
            f"TubeTract {name}: {len(batch) / base:.0f} utterances/s, {len(batch) / base / reference:.0f} x the pool; "
            f"10 x the batch takes {more / base:.1f} x, 10 x the duration {longer / base:.1f} x"
        )

    controller, syllables = (Controller.load().to(device), Stretches.of(synthetic(40).speakers["JD3"]).to(device))
    motion = controller.centred(syllables.motion)
    spent = seconds(
        lambda: track(controller.plant(), motion[..., :12], at_control_rate(controller.network, motion), Gains())
    )
    print(
        f"Closed loop with its network, {len(motion)} syllables: "
        f"{syllables.lengths.sum() / CONTROL_RATE / spent:.0f} x real time"
    )

    if options.speech:
        sounds = [read_audio(path, voice.sample_rate) for path in files_under(options.speech, SUFFIXES)[:12]]
        imitator, spoken = Imitator(Learner.load(), tube, []).to(device), sum(map(len, sounds)) / voice.sample_rate
        spent = seconds(imitator.invert, sounds, voice.sample_rate)
        print(f"Articulation of {spoken:.0f} s in one pass: {spoken / spent:.1f} x real time")


if __name__ == "__main__":
    main()
