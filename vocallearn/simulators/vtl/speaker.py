"""What a VocalTractLab speaker file defines."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import torch
from torch import Tensor

from vocallearn.errors import InputError
from vocallearn.formats.text import read_text
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.vtl import worker
from vocallearn.simulators.vtl.pool import run_jobs


@dataclass(frozen=True)
class Speaker:
    path: Path
    digest: str  # of the file's text, for cache keys
    limits: Tensor  # (2, 30)
    neutral: Tensor  # (30,)
    tract_shapes: frozenset[str]  # without the vowel context that consonants carry, as in `name(a)`
    glottis_shapes: frozenset[str]


@functools.cache
def load_speaker(path: Path = worker.DEFAULT_SPEAKER) -> Speaker:
    """Read a speaker file and make sure that the library can load it."""
    text = read_text(path, max_bytes=2**23)
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not a VocalTractLab speaker file ({error})") from None
    glottis = root.find("glottis_models/glottis_model[@selected='1']")
    if glottis is None or glottis.get("type") != "Geometric glottis":
        raise InputError(f"{path}: not a speaker file that selects the geometric glottis")
    if any(parameter.get("description") is None for parameter in root.iterfind(".//anatomy/param")):
        raise InputError(f"{path}: a speaker file in the format before VocalTractLab 2.4, which cannot load it")
    (ranges,) = run_jobs(worker.parameter_ranges, {f"the speaker file {path}": ()}, path)
    if ranges.shape[1] != len(PARAMETERS):
        raise InputError(f"{path}: has {ranges.shape[1]} parameters instead of {len(PARAMETERS)}")
    ranges = torch.from_numpy(ranges).float()
    tract_shapes = root.iterfind("vocal_tract_model/shapes/shape")
    return Speaker(
        path=path,
        digest=hashlib.sha256(text.encode()).hexdigest(),
        limits=ranges[:2],
        neutral=ranges[2],
        tract_shapes=frozenset(shape.get("name", "").split("(")[0] for shape in tract_shapes),
        glottis_shapes=frozenset(shape.get("name", "") for shape in glottis.iter("shape")),
    )
