"""Calls into the library, made inside worker processes because its state is global to a process.

These functions travel to the workers by value and use numpy alone, so that a worker never loads torch.
"""

import contextlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import vocaltractlab_cython as vtl

DEFAULT_SPEAKER = Path(vtl.speaker_path())
_PIXELS = 37.8  # in a cm of its drawings


def follow_parent(parent: int) -> None:
    """Exit when the parent has gone, even if it was killed while this worker was sending it a result."""
    os.chdir(DEFAULT_SPEAKER.parent)  # a folder that outlives the worker

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):  # on Windows, `getppid` would go on naming a dead parent
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def as_speaker(speaker: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if vtl.active_speaker() != speaker:
        if vtl.active_speaker() is not None:
            vtl.VocalTractLabApi._close()
        vtl.VocalTractLabApi._initialize(speaker)
    return function(*arguments)


def parameter_ranges() -> np.ndarray:
    """`(3, parameters)`: minimum, maximum and neutral value."""
    parameters = vtl.get_param_info("tract") + vtl.get_param_info("glottis")
    return np.array([[each[key] for each in parameters] for key in ("min", "max", "standard")])


def synthesize(parameters: np.ndarray, hop: int) -> np.ndarray:
    """`(time, 30)` float64 to `(time - 1) * hop` samples; the library appends one step of zeros."""
    tract, glottis = (np.ascontiguousarray(part) for part in np.hsplit(parameters, [19]))
    return vtl.synth_block(tract, glottis, hop)[:-hop].astype(np.float32)


def score_to_tract_sequence(score: str) -> str:
    return _convert(vtl.gesture_file_to_motor_file, score)


def segments_to_score(segments: str) -> str:
    return _convert(vtl.phoneme_file_to_gesture_file, segments)


def _convert(function: Callable[[str, str], None], text: str) -> str:
    """Run one of the library's file-to-file conversions on text."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it takes only paths in ASCII
        Path("source").write_text(text, encoding="utf-8")
        function("source", "result")
        return Path("result").read_text(encoding="utf-8")


def tubes(tract: np.ndarray) -> np.ndarray:
    """`(frames, 19)` tract states to `(frames, 2, 40)`: the area and length of each section."""
    states = (vtl.tract_state_to_tube_state(state, fast_calculation=True) for state in tract)
    return np.array([(state["tube_area"], state["tube_length"]) for state in states])


def flesh_points(tract: np.ndarray, points: list[tuple[int, int, int]]) -> np.ndarray:
    """`(frames, 19)` tract states to `(frames, points, 2)`: x and y of each (surface, rib, point), in cm."""
    surfaces = {surface for surface, _, _ in points}
    meshes = ({surface: vtl.get_surface_vertices(state, surface) for surface in surfaces} for state in tract)
    return np.array([[mesh[surface][rib, point, :2] for surface, rib, point in points] for mesh in meshes])


def outlines(tract: np.ndarray) -> list[list[np.ndarray]]:
    """`(frames, 19)` tract states to the `(points, 2)` lines of the library's midsagittal drawing, in cm, y up."""
    frames = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for state in tract:
            vtl.tract_state_to_svg(state, "tract.svg")
            lines = re.findall(r'points="([^"]*)"', Path("tract.svg").read_text(encoding="utf-8"))
            frames.append([np.array(line.split(), float).reshape(-1, 2) * [1, -1] / _PIXELS for line in lines])
    return frames


def transfer_magnitudes(tract: np.ndarray, size: int) -> np.ndarray:
    """`(frames, 19)` tract states to the magnitude of their transfer function at multiples of 44100 / size Hz."""
    return np.array([vtl.tract_state_to_transfer_function(state, size)["magnitude_spectrum"] for state in tract])


def shape(name: str, kind: str) -> np.ndarray:
    return vtl.get_shape(name, kind)
