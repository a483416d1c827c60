"""Stop small runs of every experiment at random moments, resume them, and compare with uninterrupted runs.

Half the signals are SIGKILL and half SIGTERM. Each run is forked from this process, which saves its start-up.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import safetensors.torch
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import helpers  # noqa: E402

from vocallearn.checkpoint import read_checkpoint  # noqa: E402

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["vocallearn.cli.launch", "transformers.models.wav2vec2.modeling_wav2vec2"])


def command(*arguments: str) -> None:
    from vocallearn.data import tube_samples
    from vocallearn.simulators.vtl.pool import stop_workers

    tube_samples.POSTURES_PER_PART, tube_samples.SOUNDS_PER_PART = 200, 12
    torch.set_num_threads(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    code = helpers.run(*arguments)
    stop_workers()
    sys.exit(code)


def start(*arguments: str) -> multiprocessing.Process:
    (process := PROCESSES.Process(target=command, args=arguments)).start()
    return process


def finish(*arguments: str) -> float:
    started, process = time.monotonic(), start(*arguments)
    process.join()
    assert process.exitcode == 0, arguments
    return time.monotonic() - started


def outcome(run: Path) -> dict:
    stored = {path.name: read_checkpoint(path) for path in run.rglob("*.ckpt")}
    states = {name: each["state_dict"] for name, each in stored.items()}
    return states | {path.name: safetensors.torch.load_file(path) for path in run.glob("*.safetensors")}


def experiments(folder: Path) -> dict[str, list[str]]:
    ear = f"ear.model={helpers.tiny_encoder(folder / 'encoder')}"
    track = [*helpers.TINY_TRACK[1:], "baselines=false"]
    return {
        "refine": helpers.TINY_ACTIVE,
        "refine_paper": helpers.TINY_PAPER,
        "babble": [
            "experiment=babble",
            *helpers.TINY,
            "data.examples=0",
            "iterations=2",
            "practice.babbling.utterances=20",
            "practice.strategies.polish.steps=4",
            "practice.budget=1",
        ],
        "supervised": ["experiment=supervised", *helpers.TINY],
        "crossval": helpers.TINY_CROSSVAL,
        "track": ["experiment=track", *track],
        "track_paper": ["experiment=track_paper", *track],
        "perturb": ["experiment=perturb", "data.baseline=2", "data.perturbed=6", "data.after=4"],
        "fit_tube": [*helpers.TINY_TUBE, "geometry.steps=20", "acoustics.steps=8"],
        "pretrain": [*helpers.TINY_PRETRAIN, ear, "practice.steps=5", "iterations=1"],
        "fit_ear": [
            "experiment=fit_ear",
            f"data.root={folder / 'refine/audio/tutor'}",
            ear,
            "ear.layers=[1]",
            "steps=3",
        ],
        "adapt": [
            "data=recordings",
            f"data.root={folder / 'refine/audio/tutor'}",
            f"start_from={folder / 'pretrain'}",
            "data.examples.parts=2",
            "practice.steps=3",
            "iterations=2",
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, default=50)
    count, folder = parser.parse_args().signals, Path(tempfile.mkdtemp())
    plans = {
        name: [*each, f"export={name not in ('crossval', 'perturb')}", "workers=1"]
        for name, each in experiments(folder).items()
    }
    plans = {name: each[:-1] if "track" in name or name == "perturb" else each for name, each in plans.items()}

    def whole(name: str) -> float:
        return finish("train", *plans[name], f"out={folder / name}")

    def trial(number: int) -> bool:
        name, how = list(plans)[number % len(plans)], (signal.SIGKILL, signal.SIGTERM)[number // len(plans) % 2]
        out, moments = folder / f"{number}-{name}", random.Random(number)
        while True:  # until the signal comes before the end
            process = start("train", *plans[name], f"out={out}")
            process.join(moment := moments.uniform(0.05, 1) * seconds[name])
            if process.exitcode is None:
                break
            assert process.exitcode == 0, name
            out, seconds[name] = out.with_name(out.name + "+"), moment
        os.kill(process.pid, how)
        process.join()
        if not (out / "metrics.json").exists():
            assert process.exitcode != 0
            finish(*("resume", str(out)) if (out / "config.yaml").exists() else ("train", *plans[name], f"out={out}"))
        try:
            torch.testing.assert_close(
                *(without_objects(outcome(each)) for each in (out, folder / name)), rtol=0, atol=0
            )
            same = helpers.metrics(out) == helpers.metrics(folder / name)
        except AssertionError:
            same = False
        print(f"{number:2} {name:<13}{how.name} at {moment:4.1f} s: {'the same' if same else 'DIFFERENT'}", flush=True)
        return same

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        seconds = dict(zip(list(plans)[:-1], threads.map(whole, list(plans)[:-1]), strict=True))
        seconds["adapt"] = whole("adapt")
        right = sum(threads.map(trial, range(count)))
    print(f"{right} of {count} resumed to the uninterrupted result; the runs are in {folder}")
    sys.exit(right != count)


def without_objects(files: dict) -> dict:
    return {name: {key: x for key, x in state.items() if torch.is_tensor(x)} for name, state in files.items()}


if __name__ == "__main__":
    main()
