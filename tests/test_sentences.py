"""Imitating and scoring real sentences, with the shipped learner."""

import csv
import functools
import shutil

import numpy as np
import pytest
import soundfile
import torch
from helpers import csv_text, metrics, run
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from torch.testing import assert_close

import vocallearn
from vocallearn.errors import InputError
from vocallearn.evaluation.articulography import aligned, correlations
from vocallearn.evaluation.error_rates import count_errors, rate_with_interval
from vocallearn.features import SpeechEncoder, log_mel
from vocallearn.features.hearing import hear
from vocallearn.features.pitch import track_pitch
from vocallearn.features.sounds import Sounds
from vocallearn.formats.audio import read_audio, write_audio
from vocallearn.formats.ema import EmaRecording, read_ema
from vocallearn.formats.parameter_table import read_parameter_table
from vocallearn.simulators import TubeTract
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.midsagittal import Midsagittal
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.joining import joined
from vocallearn.tasks.learner import Learner

words = st.lists(st.sampled_from(["a", "b", "ab", "c"]), max_size=6)


@pytest.fixture(scope="module")
def one_pass():
    imitator = Imitator(Learner.load(), TubeTract(), [])
    return lambda audio: imitator([hear(audio, 16_000)])[0]


@pytest.fixture(scope="module")
def sentences(shared):
    return sorted((shared / "speech/dev").glob("*.flac"), key=lambda path: path.stat().st_size)[:6]


def departure(one, other):
    """The mean distance of the tracts, in shares of each parameter's range."""
    return ((one - other).abs() / TubeTract().limits.diff(dim=0))[:, :19].mean().item()


def test_whisper_understands_imitations_of_real_sentences(sentences, shared, tmp_path, capsys):
    for path in sentences:
        for suffix in (".flac", ".txt"):
            shutil.copyfile(path.with_suffix(suffix), tmp_path / path.with_suffix(suffix).name)
    shutil.copyfile(sentences[0], tmp_path / "unknown.flac")
    options = "--recogniser", "openai/whisper-base", "--out", tmp_path / "out"
    assert run("evaluate", tmp_path, shared / "hprc", *options) == 1
    assert "unknown.flac: has neither unknown.txt nor EMA" in capsys.readouterr().err
    scores = metrics(tmp_path / "out")
    assert scores["original_wer"] < 0.15 and scores["excess_wer"] < 0.05 and scores["ema_correlation"] > 0.35
    rows = list(csv.DictReader((tmp_path / "out/files.csv").read_text().splitlines()))
    wrong = sum(float(row["imitation_wer"]) * int(row["words"]) for row in rows[:6])
    assert len(rows) == 7 and wrong / scores["words"] == pytest.approx(scores["imitation_wer"], abs=1e-3)
    assert {row["language"] for row in rows[:6]} == {"en"}
    assert sentences[0].with_suffix(".txt").read_text().split()[-1] in (tmp_path / "out/report.html").read_text()
    through_muscles = vocallearn.evaluate(
        sentences, tmp_path / "muscles", recogniser="openai/whisper-base", language="en", muscles=True, polish=False
    )
    assert through_muscles.metrics["excess_wer"] < 0.05 and through_muscles.metrics["words"] == scores["words"] > 40


def test_the_default_is_one_pass_and_polishing_lowers_its_cost(sentences, tmp_path):
    tables = []
    for name, flags in {"default": [], "polished": ["--polish"]}.items():
        assert run("imitate", sentences[0], "--end", 1.5, "--simulator", "tube", *flags, "--out", tmp_path / name) == 0
        tables.append(read_parameter_table(tmp_path / name / f"{sentences[0].stem}.params.csv", PARAMETERS, 100))
    learner = Learner.load()
    goal = Sounds.of_heard([hear(read_audio(sentences[0], 16_000)[:24_000], 16_000)])
    objective = Imitator(learner, learner.tube).objective(goal, learner.ear.listen(goal))
    one_pass, polished = (objective.cost(table[None].float()).item() for table in tables)
    assert polished < 0.98 * one_pass


def test_the_shipped_ear_hears_through_white_noise_better_than_the_plain_encoder(sentences):
    clean = read_audio(sentences[0], 16_000)[None]
    noisy = clean + 0.3 * clean.std() * torch.randn_like(clean)
    plain = SpeechEncoder()
    adapted, unadapted = (plain.distances(plain(clean), ear(noisy)).mean() for ear in (Learner.load().ear, plain))
    assert adapted < 0.7 * unadapted


def test_silence_or_a_thump_elsewhere_changes_nothing(one_pass, sentences):
    audio = read_audio(sentences[0], 16_000)
    audio, time = audio[: len(audio) // 160 * 160], torch.arange(16_000) / 16_000
    thump = 3 * torch.sin(2 * torch.pi * 70 * time) * torch.exp(-time / 0.04)
    alone, among = one_pass(audio), one_pass(torch.cat([torch.zeros(16_000), audio, torch.zeros(16_000), thump]))
    spoken = alone[:, 20] > 2000
    assert departure(alone[spoken], among[100:][: len(alone)][spoken]) < 0.003
    assert_close(among[100:][: len(alone), 19][spoken], alone[spoken, 19], rtol=0.02, atol=0)
    assert among[:80, 20].max() == 0


def test_a_long_phrase_has_no_jump_where_its_pieces_meet(one_pass, sentences, monkeypatch):
    audio = read_audio(sentences[2], 16_000)
    whole = one_pass(audio)
    monkeypatch.setattr("vocallearn.features.phrases._LONGEST", 150)
    cut = one_pass(audio)
    assert 0 < departure(whole, cut) < 0.03
    assert (cut.diff(dim=0).abs().amax(0) < 1.3 * whole.diff(dim=0).abs().amax(0) + 1e-3)[:19].all()


@given(st.lists(st.tuples(st.integers(34, 80), st.integers(-32, 40)), min_size=1, max_size=4))
def test_pieces_of_one_movement_join_to_that_movement(layout):
    movement, start, pieces, covered = torch.arange(-16.0, 600)[:, None].repeat(1, 30), -16, [], set()
    for length, gap in layout:
        pieces.append((start, movement[start + 16 :][:length]))
        covered |= set(range(start, end := start + length))
        start = end + gap
    result, inside = joined(pieces, end, torch.zeros(30)), sorted(covered - set(range(-16, 0)))
    assert_close(result[inside], movement[16:][inside])
    assert not result[[frame for frame in range(end) if frame not in covered], 20].any()


def test_in_a_long_pause_the_tract_glides_to_rest_and_back():
    height = joined([(0, torch.ones(40, 30)), (200, -torch.ones(40, 30))], 240, torch.zeros(30))[:, 0]
    assert height[120].abs() < 1e-3 and height.diff().abs().max() < 0.1


def test_a_table_is_spoken_again_and_can_be_edited(syllables, voice, tmp_path):
    write_audio(tmp_path / "abi.wav", syllables.audio[1], 44_100)
    assert run("imitate", tmp_path / "abi.wav", "--fast", "--out", tmp_path / "out") == 0
    assert run("synthesize", tmp_path / "out/abi.params.csv", "--out", tmp_path / "again.wav") == 0
    first, again = (read_audio(tmp_path / name, 44_100)[None] for name in ("out/abi.wav", "again.wav"))
    assert (log_mel(voice.mel(first)) - log_mel(voice.mel(again))).abs().mean() < 1

    table = np.loadtxt(tmp_path / "out/abi.params.csv", delimiter=",", skiprows=1)
    exact = voice.flesh_points(torch.from_numpy(table[::5, 1:20])).numpy()
    assert np.abs(read_ema(tmp_path / "out/abi.ema.csv").positions[::5] - exact).mean() < 0.5
    table[:, 0], table[:, 20] = 2 * table[:, 0], 180
    edited = "My edit\n" + csv_text(["Time", *PARAMETERS][::-1], table[:, ::-1], ";").replace(".", ",")
    (tmp_path / "edited.CSV").write_text(edited, newline="\r\n")
    assert run("synthesize", tmp_path / "edited.CSV", "--out", tmp_path / "edited.wav") == 0
    audio, rate = soundfile.read(tmp_path / "edited.wav")
    assert len(audio) == rate and track_pitch(torch.from_numpy(audio), rate, 100).f0.median() == pytest.approx(
        180, 0.03
    )
    assert run("synthesize", tmp_path / "edited.CSV", "--out", tmp_path / "again.wav") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,A\n0,1\n1,2", "not so for B"),
        ("time,A,B\n0,1,2\n1,,2", "line 3: A has no value"),
        ("time,A,B\n0,1,2\n0,1,2", "line 3: its time is not later"),
        ("time,A,B\n0,1,2\n601,1,2", "outside 0.01 to 600 s"),
        ("time,A,B\n", "lasts 0 s"),
        ("time,A (mm),B\n0,1,2\n1,1,2", "names a unit"),
        ('time,A,B\n0,1.5,"8,000"\n1,1,2', "column b, line 2: '8,000' has a comma"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_parameter_table(tmp_path / "a.csv", "AB", 100)


def test_flesh_points_are_those_of_vocaltractlab(voice, one_pass, sentences):
    articulation = one_pass(read_audio(sentences[0], 16_000))[::6]
    exact, quick = voice.flesh_points(articulation[:, :19]), Midsagittal.load().flesh_points(articulation)
    assert (quick - exact).square().mean().sqrt() < 0.6 and correlations(exact.numpy(), quick.numpy()).mean() > 0.97


@given(words.filter(bool), words)
def test_word_errors_are_the_capped_edit_distance(text, heard):
    @functools.cache
    def distance(i, j):
        if not i or not j:
            return i + j
        return min(
            distance(i - 1, j) + 1, distance(i, j - 1) + 1, distance(i - 1, j - 1) + (text[i - 1] != heard[j - 1])
        )

    expected = min(len(text), distance(len(text), len(heard))), len(text)
    assert count_errors(" ".join(text), " ".join(heard))["wer"] == expected


def test_the_interval_is_the_binomial_one_for_files_of_one_word():
    rate, *interval = rate_with_interval(np.arange(400) % 5 == 0, np.ones(400))
    assert rate == 0.2 and interval == pytest.approx(np.array(stats.binom.interval(0.95, 400, 0.2)) / 400, abs=0.004)


def test_correlations_share_a_clock_and_skip_dropouts(shared):
    def path(times):
        return np.sin(times[:, None] * np.arange(3, 15))

    positions = 5 - 2 * path(0.25 + np.arange(500) / 250)
    positions[100:120, 3] = np.nan
    times, *paths = aligned(EmaRecording("a", positions, 250, start=0.25), path(np.arange(151) / 100))
    assert len(times) == 313 - 20 and correlations(*paths) == pytest.approx(-1, abs=1e-4)
    assert read_ema(shared / "emu/mo1-0024.csv").dropouts[-30:].all()  # the file ends in rows of zeros
