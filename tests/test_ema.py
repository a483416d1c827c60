import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from helpers import csv_text, ema_table, metrics, run
from hypothesis import given
from hypothesis import strategies as st

from vocallearn.data.ema.corpora import labelled_folder, speaker_and_sentence
from vocallearn.data.ema.folds import EmaFolds
from vocallearn.data.ema.stretches import LEAD_IN, cut_syllables, motion_of
from vocallearn.errors import InputError
from vocallearn.formats.ema import EmaRecording, Phone, read_ema
from vocallearn.formats.ema.est_track import read_est_track
from vocallearn.formats.ema.labels import read_lab, read_textgrid
from vocallearn.phonetics.alphabets import paper_phones

HEADER, ROWS = ema_table()
LAB = "0 0.2 sil\n0.2 0.3 b\n0.3 0.5 aa\n0.5 0.6 s\n0.6 0.7 k\n0.7 0.9 ii\n"
TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1.5\n<exists>\n2\n'
    '"IntervalTier"\n"words"\n0\n1.5\n1\n0\n1.5\n"bar"\n'
    '"IntervalTier"\n"phones"\n0\n1.5\n3\n0\n0.2\n""\n0.2\n0.3\n"b"\n0.3\n1.5\n"ɑ"\n'
)


def mocha_bytes(rows=ROWS, order="<"):
    """As downloaded: time, a presence flag, then x of five coils, their y, and the same for five more."""
    coil = dict(
        zip(["ul", "ll", "li", "tt", "tb", "td"], 100 * rows[:, 1:].reshape(-1, 6, 2).transpose(1, 2, 0), strict=True)
    )
    layout = [
        (name, axis)
        for five in (["ui", "li", "ul", "ll", "tt"], ["tb", "td", "v", "****", "bn"])
        for axis in (0, 1)
        for name in five
    ]
    table = np.column_stack(
        [rows[:, 0], np.ones(len(rows)), *(coil[n][axis] if n in coil else 0 * rows[:, 0] for n, axis in layout)]
    )
    names = "".join(f"Channel_{index} {name}_{'xy'[axis]} \n" for index, (name, axis) in enumerate(layout))
    header = f"EST_File Track\nDataType binary\nByteOrder {'01' if order == '<' else '10'}\n"
    header += f"NumFrames {len(rows)}\nNumChannels 20\n"
    return f"{header}BreaksPresent true\n\n{names}EST_Header_End\n".encode() + table.astype(f"{order}f4").tobytes()


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("order", "<>")
def test_mocha_as_downloaded(tmp_path, order):
    content = mocha_bytes(order=order).replace(b"true", b"false" if order == ">" else b"true")  # only the key counts
    recording = read_ema(written(tmp_path / "fsew0_001.ema", content))
    assert np.abs(recording.positions - ROWS[:, 1:]).max() < 1e-4
    assert recording.rate == pytest.approx(100)


def test_real_files(shared):
    binary, ascii_ = (read_est_track(shared / "est" / name) for name in ("esttrack.bin", "esttrack.txt"))
    assert binary.names == ascii_.names and np.array_equal(binary.values, ascii_.values)
    assert binary.values[1, :2].tolist() == [85, 86] and binary.times == pytest.approx(ascii_.times)
    with pytest.raises(InputError, match="esttrack.bin: missing sensors UL"):
        read_ema(shared / "est/esttrack.bin")
    mocha, haskins = read_ema(shared / "mocha/fsew0_001.ema"), read_ema(shared / "hprc/F01_B01_S01_R01_N.mat")
    assert np.mean(mocha.positions[:, 1] - mocha.positions[:, 3]) == pytest.approx(22.9, abs=0.1)
    assert haskins.positions.mean(0)[[0, 1, 10]] == pytest.approx([-9.1, 4.2, 48.7], abs=0.1)
    assert (round(mocha.rate), round(haskins.rate), haskins.phones[3].label) == (500, 100, "B")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + csv_text(HEADER, ROWS).replace("\n", "\r\n"),
        csv_text(HEADER, ROWS, ";").replace(".", ","),
        "Speaker 3\n\n" + csv_text(HEADER, ROWS, "\t").upper().replace("\n", "\n\n"),
        csv_text(HEADER[::-1], ROWS[:, ::-1]) + ",,,,\n",
        csv_text(["Time (ms)", *(f"{name[:2]}_{name[2]} [cm]" for name in HEADER[1:])], ROWS * ([1000] + [0.1] * 12)),
        csv_text(HEADER, ROWS * ([1] + [-1, 1] * 6)),
        "# time, in seconds\n# " + csv_text(HEADER, ROWS),
        csv_text([*HEADER, "sex", "index"], [[*row, "f", "x"] for row in ROWS]),
        csv_text(HEADER, [["ms", *["cm"] * 12], *ROWS * ([1000] + [0.1] * 12)]),
        "Müller\n".encode("cp1252") + csv_text(HEADER, ROWS).encode(),
    ],
    ids=[
        "BOM and CRLF",
        "decimal commas",
        "title, tabs, case, blank rows",
        "other order",
        "units",
        "x forward",
        "numpy",
        "other columns",
        "row of units",
        "title in a code page",
    ],
)
def test_csv_as_people_save_it_reads_the_same(tmp_path, text):
    recording = read_ema(written(tmp_path / "a.CSV", text))
    assert np.abs(recording.positions - ROWS[:, 1:]).max() < 1e-9 and recording.rate == pytest.approx(100)


@pytest.mark.parametrize(
    "text",
    [
        LAB.replace("\n", "\r\n\r\n"),
        "start end phone\n" + LAB.replace(" ", "\t"),
        LAB.replace(" ", ";").replace(".", ","),
        LAB.replace(" ", ","),
    ],
)
def test_labels_as_people_save_them_read_the_same(tmp_path, text):
    assert read_lab(written(tmp_path / "b.lab", text)) == read_lab(written(tmp_path / "a.lab", LAB))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrids(tmp_path, encoding):
    path = written(tmp_path / "a.TextGrid", TEXTGRID.replace("\n", "\r\n").encode(encoding))
    assert read_textgrid(path) == [Phone(0.2, 0.3, "b"), Phone(0.3, 1.5, "ɑ")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ema", mocha_bytes()[:-100], "truncated"),
        ("a.ema", mocha_bytes()[:100], "truncated"),
        ("a.ema", mocha_bytes().replace(b"NumFrames 150", b"NumFrames 999999999999"), "truncated"),
        ("a.csv", csv_text(HEADER, ROWS)[:-40], "truncated"),
        ("a.csv", csv_text(HEADER, ROWS).replace("\n0.0,", "\n#DIV/0!,"), "line 2: expected a finite number"),
        ("a.csv", csv_text(HEADER[:-1], ROWS[:, :-1]), "missing channels TRy"),
        ("a.csv", csv_text(HEADER[:-6], ROWS[:, :-6]), "missing sensors TT, TB, TR"),
        ("a.csv", csv_text(HEADER, ROWS).replace("\n0.03,", "\n,"), "line 5: its time is missing"),
        ("a.csv", csv_text(HEADER, ROWS).encode("utf-16"), "UTF-16"),
        ("a.pos", bytes(336 * 20), "--sensors"),
        ("a.amp", bytes(336 * 20), "Carstens file of amplitudes"),
        ("a.txy", "0 1 2\n", "not a microbeam"),
        ("a.csv", csv_text(HEADER, ROWS * ([1] + [0.1] * 12)), "implausible units"),
        ("a.csv", csv_text(HEADER, ROWS * ([1000] + [1] * 12)), "times must be in seconds"),
        ("a.csv", csv_text(HEADER, np.delete(ROWS, range(50, 60), 0)), "frames are missing"),
        ("a.mat", b"not a matrix" * 20, "not an MVIEW file"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_errors_name_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_ema(written(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "read", "content"),
    [
        ("a.ema", read_ema, mocha_bytes(ROWS[:12])),
        ("a.csv", read_ema, csv_text(HEADER, ROWS[:12]).encode()),
        ("a.lab", read_lab, LAB.encode()),
    ],
    ids=["est", "csv", "lab"],
)
@given(
    start=st.floats(0, 1),
    length=st.integers(0, 40),
    junk=st.binary(max_size=6) | st.sampled_from([b"nan", b'"', b"\n", b"-"]),
)
def test_damaged_files_are_read_or_refused_but_never_crash(tmp_path_factory, name, read, content, start, length, junk):
    cut = int(start**2 * len(content))
    path = written(tmp_path_factory.mktemp("damaged") / name, content[:cut] + junk + content[cut + length :])
    with contextlib.suppress(InputError):
        assert read(path)


def test_motion_has_the_derivatives_of_a_sine_and_loses_what_is_above_20_hz():
    t = np.arange(500)[:, None] / 250
    motion = motion_of(EmaRecording("", np.tile(np.sin(25 * t) + np.sin(400 * t), 12), 250))[0][LEAD_IN:]
    t = np.arange(len(motion)) / 500
    expected = np.column_stack([np.sin(25 * t), np.cos(25 * t), -np.sin(25 * t)])
    assert np.abs(motion[:, ::12].numpy() / [1, 25, 625] - expected)[150:-150].max() < 0.03


def test_syllables_are_cut_from_the_labels_and_dropouts_are_reported(tmp_path):
    rows, problems = ROWS.copy(), []
    rows[80, 7] = np.nan
    recording = read_ema(written(tmp_path / "a.csv", csv_text(HEADER, rows)))
    recording.phones = read_lab(written(tmp_path / "a.lab", LAB))
    (syllable,) = cut_syllables(recording, problems)
    assert (syllable.phones, len(syllable.motion), syllable.vowel_start) == (("b", "aa"), LEAD_IN + 150, LEAD_IN + 50)
    assert syllable.motion[LEAD_IN, :12].tolist() == pytest.approx(ROWS[20, 1:], abs=0.01)
    assert len(problems) == 1 and "/k ii/" in problems[0]


def test_folds_keep_sentences_and_speakers_apart_and_bad_files_are_reported(tmp_path):
    for name in [f"{speaker}_{number:03}" for speaker in ("fsew0", "msak0") for number in (1, 2, 3, 118)]:
        written(tmp_path / f"{name}.ema", mocha_bytes())
        written(tmp_path / f"{name}.lab", LAB)
    shutil.copy(tmp_path / "fsew0_001.ema", tmp_path / "maps0_001.ema")
    data = EmaFolds(labelled_folder(tmp_path), folds=3)
    tested = []
    for index in range(6):
        train, test = ({item.sentence for item in part.items} for part in data.fold(index))
        assert not train & test and len(train | test) == 4 - index // 3
        tested += [(index // 3, name) for name in test]
    assert len(tested) == len(set(tested)) == 7
    assert [("no .lab" in line, "known bad" in line) for line in data.corpus.problems] == [(True, False), (False, True)]


POINTS = ROWS[:, 1:].reshape(-1, 6, 2)
SIDEWAYS = np.random.default_rng(0).normal(size=(len(ROWS), 6))
XYZ = np.stack([-POINTS[..., 0], SIDEWAYS, POINTS[..., 1]], -1)  # front, left and up
SOCKETS = {"UL": 8, "LL": 9, "LI": 4, "TT": 7, "TB": 6, "TR": 5}


def carstens(channels, header=b""):
    values = np.zeros((len(ROWS), channels, 7), "<f4")
    values[:, [each - 1 for each in SOCKETS.values()], :3] = XYZ
    return header + values.tobytes()


def microbeam():
    pellets = POINTS[:, [0, 1, 3, 4, 5, 5, 2, 2]].reshape(len(ROWS), -1)  # UL LL T1 T2 T3 T4 MNI MNM
    return csv_text([], np.column_stack([1e6 * ROWS[:, 0], 1000 * pellets * ([-1, 1] * 8)]).round().astype(int), "\t")


def vocaltractlab_export():
    names = [f"{name}-{axis}[cm]" for name in ("UL", "LL", "JAW", "TT", "TM", "TB") for axis in "xyz"]
    return "#comment\n" + csv_text(
        ["time[s]", *names], np.column_stack([ROWS[:, 0], XYZ[..., [0, 2, 1]].reshape(-1, 18) / 10]), " "
    )


AG501 = b"AG50xDATA_V003\n00000128\nNumberOfChannels=16\nSamplingFrequencyHz=100\n".ljust(128, b"\0")
NUMBERS = ["--sensors", ",".join(f"{name}={number}" for name, number in SOCKETS.items())]
FORMATS = {
    "ag501.pos": (carstens(16, AG501), NUMBERS),
    "ag500.pos": (carstens(12), [*NUMBERS, "--rate", 100]),
    "a.txy": (microbeam(), []),
    "vtl.ema": (vocaltractlab_export(), []),
    "mocha.ema": (mocha_bytes(), []),
    "xyz.csv": (
        csv_text(
            ["time", *(n[:2] + a for n in HEADER[1::2] for a in "xyz")],
            np.column_stack([ROWS[:, 0], XYZ.reshape(-1, 18)]),
        ),
        [],
    ),
    "own names.csv": (csv_text(HEADER, ROWS).replace("TT", "tip_"), ["--sensors", "tt=Tip"]),
    "plain.mat": ({"take": ROWS[:, 1:].T}, ["--rate", 100]),
    "timed.mat": ({"take": np.column_stack([ROWS[:, 0], XYZ.reshape(-1, 18)])}, []),
}


@pytest.mark.parametrize("name", FORMATS)
def test_one_movement_is_the_same_in_every_format(name, tmp_path):
    content, options = FORMATS[name]
    scipy.io.savemat(tmp_path / name, content) if isinstance(content, dict) else written(tmp_path / name, content)
    options = dict(zip(options[::2], options[1::2], strict=True))
    sensors = dict(each.split("=") for each in options.get("--sensors", "").upper().split(",") if each)
    recording = read_ema(tmp_path / name, sensors, options.get("--rate"))
    assert np.abs(recording.positions - ROWS[:, 1:]).max() < 1e-3 and recording.rate == pytest.approx(100)


def test_track_needs_no_labels_and_scores_no_absent_sensor(faults, tracked, tmp_path):
    odd = [faults / f"labels/{name}.csv" for name in ("overlap", "words-only", "transcript", "tg_latin1")]
    assert run("track", *odd, faults / "ema/no-jaw.csv", "--model", tracked, "--out", tmp_path) == 0
    assert len(list(tmp_path.glob("*.muscles.csv"))) == 5 and "LIy" not in metrics(tmp_path)["channels"]


@pytest.mark.parametrize("name", ["xyz", "sex_col", "units_row", "drop_zero", "drop_m999"])
def test_tables_that_were_misread(faults, name):
    clean, other = (read_ema(faults / f"ema/{each}.csv") for each in ("clean", name))
    assert np.nanmax(np.abs(other.positions - clean.positions)) < 1e-3 and other.dropouts.any() == ("drop" in name)


@pytest.mark.parametrize(
    ("name", "syllables"),
    [
        *((name, "b aa, t ii") for name in ("htk", "tg_exp", "tg_negstart", "tg_latin1")),
        *((name, "b ii") for name in ("xlabel", "overlap", "transcript")),
        ("aspirated", "t aa"),
        ("tg_ipa_u", "b uu, t ii"),
        ("tg_sampa_fricatives", ""),
        ("words-only", ""),
    ],
)
def test_labels_as_their_tools_write_them(faults, name, syllables, tmp_path):
    for path in faults.glob(f"labels/{name}.*"):
        shutil.copyfile(path, tmp_path / path.name)
    corpus = labelled_folder(tmp_path)
    assert ", ".join(" ".join(each.phones) for own in corpus.speakers.values() for each in own) == syllables
    assert corpus.unmatched == ({"D": 1, "T": 1} if "sampa" in name else {})
    assert ["tier 'phones'" in each for each in corpus.problems] == [True] * (name == "words-only")


def test_timit_s_samples_and_closures_and_two_tiers_of_phones(tmp_path):
    written(tmp_path / "a.csv", csv_text(HEADER, ROWS))
    written(tmp_path / "a.PHN", "0 3200 h#\n3200 4400 bcl\n4400 4800 b\n4800 8000 iy\n8000 9000 ix\n")
    (syllable,) = labelled_folder(tmp_path).speakers["speaker"]
    assert (syllable.phones, len(syllable.motion)) == (("b", "ii"), LEAD_IN + 150)
    assert read_textgrid(written(tmp_path / "b.TextGrid", TEXTGRID.replace("words", "phonemes")))[0].label == "b"
    with pytest.raises(InputError, match="must be seconds"):
        read_lab(written(tmp_path / "ms.lab", "0 200 sil\n200 300 b"))


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("i ii u t", "- ii - t"),
        ("IY1 D AH0", "ii d -"),
        ("D i: E", "- ii e"),
        ("cʰ ʉː ɪ ɡ", "k uu - g"),
        ("D E", "- e"),
    ],
)
def test_a_label_is_read_in_its_own_alphabet(labels, meant):
    assert [paper_phones(labels.split()).get(each, "-") for each in labels.split()] == meant.split()


def test_folders_are_speakers_and_repetitions_one_sentence(faults):
    corpus = labelled_folder(faults / "corpus")
    assert {name: len({each.sentence for each in own}) for name, own in corpus.speakers.items()} == {"F01": 2, "M01": 2}
    for names in (["F01_B01_S01_R01_N", "F01_B01_S01_R02_F"], ["sent1_rep1", "sent1_rep2"], ["001-take1", "001-take2"]):
        assert len({speaker_and_sentence(Path(name + ".mat")) for name in names}) == 1
