"""Files past the stated limits, or with headers that lie, are refused by a process that may use 2 GB."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import soundfile
from helpers import csv_text, ema_table

from vocallearn.errors import InputError
from vocallearn.formats.audio import read_audio
from vocallearn.formats.ema import read_ema
from vocallearn.formats.ema.labels import read_lab
from vocallearn.formats.gestural_score import parse_score
from vocallearn.formats.parameter_table import read_parameter_table
from vocallearn.formats.segments import parse_segments
from vocallearn.formats.text import read_text
from vocallearn.simulators.base import PARAMETERS

READER = """
import resource, sys
from pathlib import Path
from vocallearn.errors import InputError
from vocallearn.formats.audio import read_audio
from vocallearn.formats.ema import read_ema
from vocallearn.formats.gestural_score import parse_score
from vocallearn.formats.segments import parse_segments
from vocallearn.formats.text import read_text
from vocallearn.formats.tract_sequence import parse_tract_sequence

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
parsers = {".ges": parse_score, ".seg": parse_segments, ".txt": parse_tract_sequence}
for path in map(Path, sys.argv[1:]):
    try:
        if path.suffix in parsers:
            parsers[path.suffix](read_text(path), str(path))
        else:
            read_audio(path, 44_100) if path.suffix in (".wav", ".flac") else read_ema(path)
        print("accepted")
    except InputError as error:
        print(error)
"""
MAT_HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"


def sparse(path):
    with path.open("wb") as file:
        file.truncate(3 * 2**30)


def long_silence(path):
    with soundfile.SoundFile(path, "w", 8000, 1) as file:
        file.write(np.zeros(8000 * 601, np.int16))


def flac_that_claims_a_week(path):
    soundfile.write(path, np.sin(np.arange(8000) / 5), 8000)
    content = bytearray(path.read_bytes())
    content[22:26] = b"\xff" * 4
    path.write_bytes(content)


def mat_that_unpacks(path):
    packed = zlib.compress(bytes(120 * 2**20), 1)
    path.write_bytes(MAT_HEADER + struct.pack("<II", 15, len(packed)) + packed)


def mat_that_claims_a_billion_cells(path):
    cells = struct.pack("<4I2I2i2H4s", 6, 8, 1, 0, 5, 8, 2**15, 2**15, 1, 1, b"a")
    path.write_bytes(MAT_HEADER + struct.pack("<II", 14, len(cells)) + cells)


def text(content):
    return lambda path: path.write_text(content)


GESTURE = '<gesture value="a" duration_s="1e9" time_constant_s="0.01"/>'
CASES = {
    "huge.wav": (sparse, "over the limit"),
    "huge.csv": (sparse, "over the limit"),
    "long.flac": (long_silence, "too long"),
    "lying.flac": (flac_that_claims_a_week, "too long"),
    "packed.mat": (mat_that_unpacks, "unpacks to more"),
    "lying.mat": (mat_that_claims_a_billion_cells, "unpacks to more"),
    "lying.ema": (text("EST_File Track\nNumFrames 1e12\nNumChannels 20\nEST_Header_End\n0 1"), "announces"),
    "lines.csv": (text("time,ULx\n" + "0,0\n" * 2_000_001), "lines"),
    "wide.csv": (text("time" + ",ULx" * 40_000 + "\n" + "0\n" * 40_000), "truncated or damaged"),
    "lying.txt": (text("Geometric glottis\n1e12\n0\n0\n"), "announces"),
    "long.seg": (text("name = a; duration_s = 1e9;"), "up to 600 s"),
    "long.ges": (text(f'<s><q type="vowel-gestures">{GESTURE}</q></s>'), "outside 0.01 to 600"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_with_its_name_and_cause(tmp_path):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    result = subprocess.run([sys.executable, "-c", READER, *CASES], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for line, (name, (_, cause)) in zip(result.stdout.splitlines(), CASES.items(), strict=True):
        assert line.startswith(name) and cause in line


def sound(seconds, rate=4000, channels=1):
    wave = np.sin(np.arange(round(seconds * rate), dtype=np.float32))
    return lambda path: soundfile.write(path, np.tile(wave[:, None], channels), rate, "PCM_U8")


def ema(frames, rate):
    header, rows = ema_table(0.01)
    return text(csv_text(header, ([frame / rate, *rows[0, 1:]] for frame in range(frames))))


def padded(content, size, filler=" "):
    return text(content.ljust(size, filler))


SCORE = '<s><q type="vowel-gestures"><gesture value="a" duration_s="{}" time_constant_s="0.01"/></q></s>'
TABLE = "time," + ",".join(PARAMETERS) + "\n0" + ",0" * 30 + "\n{}" + ",0" * 30
READERS = {
    ".wav": lambda path: read_audio(path, 4000),
    ".csv": read_ema,
    ".tsv": lambda path: read_parameter_table(path, PARAMETERS, 1),
    ".ges": lambda path: parse_score(read_text(path)),
    ".seg": lambda path: parse_segments(read_text(path)),
    ".lab": read_lab,
}
LIMITS = {
    "600 s.wav": (sound(600), sound(600.01)),
    "0.05 s.wav": (sound(0.05), sound(0.049)),
    "4 kHz.wav": (sound(1, 4000), sound(1, 3999)),
    "384 kHz.wav": (sound(0.1, 384_000), sound(0.1, 384_001)),
    "10 frames.csv": (ema(10, 100), ema(9, 100)),
    "50 Hz.csv": (ema(20, 50), ema(20, 48.5)),
    "5000 Hz.csv": (ema(20, 5000), ema(20, 5100)),
    "600 s.csv": (ema(30_001, 50), ema(30_002, 50)),
    "600 s.tsv": (text(TABLE.format(600)), text(TABLE.format(600.01))),
    "600 s.ges": (text(SCORE.format(600)), text(SCORE.format(600.01))),
    "10 MB.ges": (padded(SCORE.format(1), 10 * 2**20), padded(SCORE.format(1), 10 * 2**20 + 1)),
    "600 s.seg": (text("name = a; duration_s = 600;"), text("name = a; duration_s = 600.01;")),
    "100 MB.seg": tuple(padded("name = a; duration_s = 1;\n", 100 * 2**20 + more) for more in (0, 1)),
    "2 million lines.seg": tuple(text("name = a; duration_s = 1;" + "\n" * (2_000_000 + more)) for more in (0, 1)),
    "10 MB.lab": (padded("0 1 a\n", 10 * 2**20), padded("0 1 a\n", 10 * 2**20 + 1)),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_met_just_inside_and_refused_just_outside(name, tmp_path):
    path, (inside, outside) = tmp_path / name, LIMITS[name]
    inside(path)
    assert READERS[path.suffix](path) is not None
    outside(path)
    with pytest.raises(InputError):
        READERS[path.suffix](path)
    path.unlink()
