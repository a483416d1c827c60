"""Every command on a device that is not the CPU."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import TINY_ACTIVE, TINY_CROSSVAL, TINY_PRETRAIN, TINY_TRACK, TINY_TUBE, csv_text, ema_table

FEW_CONDITIONS = [f"~conditions.{name}" for name in ("soft", "stiff", "noisy", "delay_50ms")]
FEW_CONDITIONS += ["+conditions.nonlinear_20ms.plant.sensor_noise=0.1"]
FEW_ATTEMPTS = ["iterations=1", "practice.clips=1", "practice.imitation.strategies.0.steps=1"]


def commands(talks, encoder):
    brief = "iterations=1", "practice.steps=2"
    babble = ["experiment=babble", "data=recordings", f"data.root={talks}", f"ear.model={encoder}", "ear.layers=[1]"]
    babble += ["iterations=2", "practice.refit=1", "practice.babbling.utterances=2", "practice.babbling.frames=50"]
    runs = {
        "refine": [*TINY_ACTIVE, "iterations=1", "practice.strategies.polish.steps=1", "repeats=2", "body=muscles"],
        "crossval": [*TINY_CROSSVAL, "resynthesised=0"],
        "track": [*TINY_TRACK, "data.corpus.sentences=2", "baselines=false", *FEW_CONDITIONS],
        "fit_tube": [*TINY_TUBE, "geometry.steps=2", "acoustics.steps=2"],
        "perturb": ["experiment=perturb", "data.baseline=1", "data.perturbed=1", "data.after=1"],
        "pretrain": [*TINY_PRETRAIN, f"ear.model={encoder}", *brief],
        "adapt": ["data=recordings", f"data.root={talks}", "start_from=pretrain", "data.examples.parts=2", *brief],
        "fit_ear": ["experiment=fit_ear", *babble[2:5], "iterations=1", "steps=1"],
        "babble": [*babble, "model.inverse.hidden_size=16", "practice.steps=1", "data.batch_size=2", "body=muscles"],
        "babble by rls": [*babble, "model=reservoir", "model.inverse.hidden_size=16", *FEW_ATTEMPTS],
    }
    return {name: ["train", *overrides, f"out={name}"] for name, overrides in runs.items()} | {
        "imitate": ["imitate", str(talks / "0.wav"), "--model", "adapt", "--simulator", "tube", "--out", "said"],
        "calibrate": ["calibrate", "session", "--model", "adapt", "--texts", ".", "--out", "own"],
        "extract": ["extract", str(talks), "--model", "adapt", "--workers", "1", "--calibration", "own", "--out", "x"],
        "synthesize": ["synthesize", "said/0.params.csv", "--simulator", "tube", "--out", "scored/0.wav"],
        "evaluate": ["evaluate", "scored", "--model", "adapt", "--fast", "--muscles", "--out", "scores"],
        "track a file": ["track", "scored/0.csv", "--model", "track", "--out", "tracked"],
    }


def test_every_command_runs_there_repeatably_and_polishing_never_waits(talks, encoder, tmp_path):
    (tmp_path / "session").mkdir()
    for name in "01":
        shutil.copy(talks / f"{name}.wav", tmp_path / "session")
        (tmp_path / f"session/{name}.csv").write_text(csv_text(*ema_table(seconds=0.8)))
    (tmp_path / "scored").mkdir()
    (tmp_path / "scored/0.csv").write_text(csv_text(*ema_table(seconds=0.8)))
    (exchange := tmp_path / "commands.json").write_text(json.dumps(commands(talks, encoder)))
    subprocess.run(
        [sys.executable, Path(__file__).with_name("second_device.py"), exchange, talks], cwd=tmp_path, check=True
    )
    found = json.loads(exchange.read_text())
    for name, (outcome, launches) in found["commands"].items():
        assert outcome == 0 and launches > 100, f"{name}: {outcome}"
    assert not found["unrepeatable"]
    few, many = found["steps"]
    assert few == many and 100 < few["launches"] <= 600 and few["waits"] == 0
    few, many = found["gradient steps"]
    assert few == many and few["launches"] > 500 and few["waits"] == 0
