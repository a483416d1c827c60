"""Tract shapes for the English sounds that VocalTractLab's German speaker, JD3, lacks."""

import copy
from pathlib import Path
from xml.etree import ElementTree

from vocallearn.formats.text import read_text
from vocallearn.simulators.vtl.speaker import load_speaker
from vocallearn.storage import Cache

_CHANGED = ("JA", "LP", "LD", "TCX", "TCY", "TTX", "TTY", "TBX", "TBY")
# One of JD3's shapes, and new values for _CHANGED. They were fitted by least squares, so that the peaks of
# VocalTractLab's transfer function lie near a man's usual formants; F1 to F3 in Hz are on the right.
ENGLISH_SHAPES = {
    "æ": ("E", (-5.94, -0.3, 1.41, 1.21, -1.99, 3.99, -1.74, 2.61, -0.14)),  # 680 1640 2470
    "ɑ": ("a", (-5.8, -0.07, 1.21, 0.17, -2.09, 4.16, -1.99, 2.41, -1.02)),  # 710 1140 2510
    "ʌ": ("6", (-4.1, 0.01, 1.01, -0.09, -2.53, 4.68, -1.6, 2.57, -0.85)),  # 610 1240 2500
    "ʉ": ("u", (-4.73, 1.0, 0.51, 1.37, -1.23, 3.58, -0.89, 2.52, 0.55)),  # 310 1190 2320
    "ɝ": ("@", (-3.71, 0.2, 0.66, 0.09, -2.58, 3.01, 0.43, 2.3, 1.3)),  # 450 1300 1700
    "ɹ": ("@", (-3.19, 0.65, 0.44, -0.36, -2.22, 3.29, 0.61, 2.29, 1.48)),  # 370 1110 1520
    "w": ("u", (-3.88, 1.0, 0.24, 0.41, -1.03, 2.9, -1.0, 1.6, 0.48)),  # 260 680 2540
    "ɫ": ("O", (-4.01, 0.1, 0.7, -0.55, -1.91, 4.67, -0.51, 2.33, -1.39)),  # 450 900 2640
}


def shape_name(symbol: str) -> str:
    """Its name in the speaker file, which the library reads as ASCII."""
    return f"U+{ord(symbol):04X}" if symbol in ENGLISH_SHAPES else symbol


def english_speaker() -> Path:
    """A speaker file in the cache: JD3, with `ENGLISH_SHAPES` beside his own."""
    root = ElementTree.fromstring(read_text(load_speaker().path))
    (shapes,) = root.iterfind("vocal_tract_model/shapes")
    known = {shape.get("name"): shape for shape in shapes}
    for symbol, (base, values) in ENGLISH_SHAPES.items():
        shapes.append(shape := copy.deepcopy(known[base]))
        shape.set("name", shape_name(symbol))
        parameters = {parameter.get("name"): parameter for parameter in shape}
        for name, value in zip(_CHANGED, values, strict=True):
            parameters[name].set("value", str(value))
    return Cache("speakers", {}).file(ElementTree.tostring(root, encoding="unicode"), ".speaker")
