import contextlib
import shutil

import numpy as np
import pytest
from helpers import csv_text, ema_table
from hypothesis import given
from hypothesis import strategies as st

from vocallearn.data.ema.corpora import labelled_folder
from vocallearn.data.ema.folds import EmaFolds
from vocallearn.data.ema.stretches import LEAD_IN, cut_syllables, motion_of
from vocallearn.errors import InputError
from vocallearn.formats.ema import EmaRecording, Phone, read_ema
from vocallearn.formats.ema.est_track import read_est_track
from vocallearn.formats.ema.labels import read_lab, read_textgrid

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
    written(tmp_path / "fsew0_001.lab", LAB)
    recording = read_ema(written(tmp_path / "fsew0_001.ema", mocha_bytes(order=order)))
    assert np.abs(recording.positions - ROWS[:, 1:]).max() < 1e-4
    assert (recording.rate, recording.phones[1]) == (pytest.approx(100), Phone(0.2, 0.3, "b"))


def test_real_files(shared):
    binary, ascii_ = (read_est_track(shared / "est" / name) for name in ("esttrack.bin", "esttrack.txt"))
    assert binary.names == ascii_.names and np.array_equal(binary.values, ascii_.values)
    assert binary.values[1, :2].tolist() == [85, 86] and binary.times == pytest.approx(ascii_.times)
    with pytest.raises(InputError, match="esttrack.bin: missing channels ULx"):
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
    ],
    ids=[
        "BOM and CRLF",
        "decimal commas",
        "title, tabs, case, blank rows",
        "other order",
        "units",
        "x forward",
        "numpy",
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
        ("a.csv", csv_text(HEADER[:-2], ROWS[:, :-2]), "missing channels TRx, TRy"),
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
    written(tmp_path / "a.lab", LAB)
    (syllable,) = cut_syllables(read_ema(written(tmp_path / "a.csv", csv_text(HEADER, rows))), problems)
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
        assert not train & test and len({name[:5] for name in train | test}) == 1
        tested += test
    assert len(tested) == len(set(tested)) == 7
    assert [("no .lab" in line, "known bad" in line) for line in data.corpus.problems] == [(True, False), (False, True)]
