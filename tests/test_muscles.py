"""The mass-spring-damper tract as a body: its physics, its tables, learning with it, and perturbing it."""

import csv
import json

import lightning
import pytest
import torch
from helpers import TINY_ACTIVE, metrics, run, train
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from torch.testing import assert_close

from vocallearn.data.trials import Trials
from vocallearn.features import MelPower, log_mel
from vocallearn.formats.audio import read_audio, write_audio
from vocallearn.formats.metrics import read_metrics
from vocallearn.simulators import MassSpringTract, Muscles, MuscleTract
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.mass_spring import DAMPING, MASS, STIFFNESS
from vocallearn.simulators.muscle_tract import COMMANDS
from vocallearn.simulators.perturbations import WITH_JAW, FormantShift
from vocallearn.tasks.learner import Learner
from vocallearn.training import PerturbationTrials

FEW_TRIALS = ["experiment=perturb", "data.baseline=2", "data.perturbed=12", "data.after=8"]


def test_the_filter_is_the_differential_equation_s_solution():
    plant, activation, force = MassSpringTract().double(), torch.rand(1, 150, 8).double(), torch.rand(1, 150, 12) / 20
    newtons = STIFFNESS * (activation @ plant.coupling.T + plant.offset)[0] / 1000 + force[0]
    system, times = signal.lti([1000], [MASS, DAMPING, STIFFNESS]), torch.arange(150).double().numpy() / 500
    expected = [torch.tensor(signal.lsim(system, each.numpy(), times, interp=False)[1]) for each in newtons.T]
    assert_close(plant.run(activation, force.double())[0].position[0], torch.stack(expected, 1), atol=1e-4, rtol=0)


@given(st.integers(1, 29))
def test_going_on_from_a_state_is_one_call(cut):
    body, commands, force = Muscles.load(), torch.rand(2, 30, len(COMMANDS)), torch.randn(2, 30, 12) / 50
    first, state = body(commands[:, :cut], force=force[:, :cut])
    rest, _ = body(commands[:, cut:], force=force[:, cut:], state=state)
    assert_close(torch.cat([first, rest], 1), body(commands, force=force)[0], atol=1e-3, rtol=0)


def test_gradients_of_the_sound_pass_gradcheck(voice):
    tract = MuscleTract().double()
    held = tract.muscles.holding(voice.posture("@").double()).repeat(1, 4, 1)
    weights = torch.randn(3 * 441, 2).double()

    def sound(activation, force):
        return tract(torch.cat([activation, held[..., 8:]], -1), force=force / 100) @ weights

    inputs = held[..., :8] + torch.rand(1, 4, 8) / 50, torch.rand(1, 4, 12).double()
    assert torch.autograd.gradcheck(sound, [each.requires_grad_() for each in inputs], fast_mode=True)


def test_a_load_on_the_jaw_moves_vocaltractlab_s_flesh_points_as_hooke_s_law_says(voice):
    body = Muscles.load()
    commands = body.holding(voice.posture("@")).repeat(1, 20, 1)
    free, loaded = (body(commands, force=newtons * WITH_JAW)[0][0, -1] for newtons in (0, -0.04))
    before, after = voice.flesh_points(torch.stack([free, loaded])[:, :19])
    assert_close(after - before, -0.04 * 1000 / STIFFNESS * WITH_JAW, atol=0.8, rtol=0)


def test_the_muscles_close_the_lips_for_b_and_not_for_z(syllables, voice):
    body = Muscles.load()
    moved = body(body.commands(syllables.articulation[:4]))[0]
    nearest = moved[range(4), moved[..., PARAMETERS.index("LD")].argmin(1), :19]
    assert (voice.tubes(nearest)[0][:, -4:].amin(1) < 0.02).tolist() == [True, True, False, False]


def test_a_table_of_muscles_is_spoken_again_and_an_edit_is_heard(syllables, tmp_path, capsys):
    write_audio(tmp_path / "abi.wav", syllables.audio[1], 44_100)
    assert run("imitate", tmp_path / "abi.wav", "--fast", "--muscles", "--out", tmp_path) == 0
    (table,) = tmp_path.glob("*.muscles.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))

    def distance(name, **changes):
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            (writer := csv.DictWriter(file, list(rows[0])[::-1], delimiter=";")).writeheader()
            writer.writerows(row | changes for row in rows)
        if run("synthesize", tmp_path / f"{name}.csv", "--out", tmp_path / f"{name}.wav"):
            return capsys.readouterr().err
        one, other = (log_mel(MelPower()(read_audio(tmp_path / f"{x}.wav", 44_100)[None])) for x in (name, "abi-2"))
        return (one - other).abs().mean()

    assert distance("same") < 0.5 < 2 < distance("open", MA=0)
    assert "MA leaves its range" in distance("percent", MA=50)


def test_a_learner_whose_commands_are_activations_improves_and_imitates(talks, tmp_path):
    out = train(tmp_path / "run", "body=muscles", *TINY_ACTIVE, "iterations=1")
    assert metrics(out)["inverse_mse"] < metrics(out)["iterations"][0]["unseen"]["inverse_mse"]
    assert Learner.load(out).imitate(torch.zeros(1, 5, 39)).shape == (1, 5, len(COMMANDS))
    assert run("imitate", talks / "0.wav", "--fast", "--model", out, "--out", tmp_path) == 0


def test_a_shift_of_f1_is_opposed_with_an_after_effect_that_fades_in_any_trainer(tmp_path):
    scores = metrics(out := train(tmp_path / "run", *FEW_TRIALS))
    assert 0.2 < scores["compensation"] < 0.35 and 0.75 * scores["after_effect"] > scores["last_after_effect"] > 0
    rows = list(csv.DictReader((out / "utterances.csv").read_text().splitlines()))
    assert [round(float(row["heard_f1_hz"]) - float(row["f1_hz"])) for row in rows] == [0] * 2 + [100] * 12 + [0] * 8
    lightning.Trainer(default_root_dir=tmp_path).fit(
        task := PerturbationTrials(FormantShift()), Trials(["E"], 2, 12, 8)
    )
    assert json.loads(json.dumps(task.metrics())) == read_metrics(out / "metrics.json")


def test_under_a_jaw_load_the_lips_close_only_with_feedback(tmp_path):
    trials = metrics(
        train(tmp_path / "run", "perturbation=jaw_load", *FEW_TRIALS[1:2], "data.perturbed=1", "data.after=1")
    )
    areas = {name: each["least_lip_area_cm2"][0] for name, each in trials["trials"].items()}
    assert max(areas["baseline"], areas["first perturbed"]) < 0.02 and areas["first perturbed, no feedback"] > 0.3


def test_a_bite_block_holds_the_jaw_and_the_formants_come_back(tmp_path):
    block = ["perturbation=bite_block", "data.words=[a]", "perturbation.height=2", "data.baseline=2", "data.after=1"]
    scores = metrics(train(tmp_path / "run", *block))
    assert scores["least_first_formant_change"] > 0.15 and scores["most_last_formant_change"] < 0.05


@pytest.mark.parametrize("setting", ["hearing=2", "data.perturbed=0", "data.words=[Q]", "gains=[25,30,5]"])
def test_a_perturbation_that_cannot_run_is_refused(setting, tmp_path, capsys):
    assert run("train", "experiment=perturb", setting, f"out={tmp_path / 'run'}") == 1
    assert capsys.readouterr().err.startswith("vocallearn: error:")
