"""The table of muscle activations that `track` and `imitate --muscles` write."""

from pathlib import Path

from torch import Tensor

from vocallearn.control.controller import Controller
from vocallearn.control.loop import LEAD_IN, Tracked
from vocallearn.data.ema.stretches import motion_of
from vocallearn.formats.ema import EmaRecording
from vocallearn.formats.spreadsheet import write_csv
from vocallearn.simulators.mass_spring import CONTROL_RATE, MUSCLES

MUSCLES_ENDING = ".muscles.csv"


def write_muscles(controller: Controller, recording: EmaRecording, path: Path) -> tuple[Tensor, Tracked]:
    """Track a recording and write its activations, blank around dropouts. Returns its motion and the result."""
    motion, clear = motion_of(recording)
    tracked = controller.follow(motion)
    rows = (
        [round(float(recording.start) + frame / CONTROL_RATE, 6), *(round(u, 4) if known else "" for u in row)]
        for frame, (row, known) in enumerate(zip(tracked.activation.tolist(), clear[LEAD_IN:].tolist(), strict=True))
    )
    write_csv(path, ["time", *MUSCLES], rows)
    return motion[LEAD_IN:], tracked
