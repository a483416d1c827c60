"""Where syllables of EMA come from. A source gives each speaker's stretches, and says what it left out."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import trange

from vocallearn.data.ema.stretches import PLOSIVES, VOWELS, Stretch, cut_syllables
from vocallearn.errors import InputError
from vocallearn.formats.ema import SUFFIXES, EmaRecording, Phone, read_ema
from vocallearn.formats.gestural_score import Score, format_score
from vocallearn.formats.text import files_under
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.phonetics.nonsense import spoken_word
from vocallearn.seeding import choose, generator_for
from vocallearn.simulators import VocalTractLab
from vocallearn.storage import Cache, text_key

_KNOWN_BAD = {("msak0", 118): "its tongue tip is corrupt"} | {
    ("msak0", number): "its rear tongue coil is loose" for number in (*range(29, 40), *range(291, 299))
}
_SHAPES = dict(zip(VOWELS, ("a", "i", "O", "u", "E"), strict=True))  # VocalTractLab's nearest vowels
_SYLLABLES, _SECONDS, _RATE = 4, 1.2, 50  # of a synthetic sentence; 50 Hz is enough below the 20 Hz filter
_LAG = 0.04  # s from a gesture's start to its effect


@dataclass
class EmaCorpus:
    description: str
    speakers: dict[str, list[Stretch]]
    problems: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        stretches = {speaker: len(each) for speaker, each in self.speakers.items()}
        return {"description": self.description, "stretches": stretches, "problems": self.problems}


def synthetic(sentences: int = 200, seed: int = 0) -> EmaCorpus:
    """Flesh points of VocalTractLab's own tract, in nonsense sentences of four plosive-vowel syllables."""
    voice = VocalTractLab(frame_rate=_RATE)
    cache, stretches = Cache("ema", {"speaker": voice.speaker.digest, "rate": _RATE}), []

    def measure(name: str, score: Score) -> dict[str, torch.Tensor]:
        (articulation,) = voice.articulate({name: score}, round(_SECONDS * _RATE) + 1)
        return {"positions": voice.flesh_points(articulation[:, :TRACT_VALUES])}

    for index in trange(sentences, desc="Making synthetic EMA", unit="sentence", delay=2):
        generator = generator_for(seed, "sentence", index)
        syllables = [(choose(PLOSIVES, generator), choose(VOWELS, generator)) for _ in range(_SYLLABLES)]
        pairs = [(plosive, _SHAPES[vowel]) for plosive, vowel in syllables]
        score = spoken_word(pairs, _SECONDS, generator).score()
        entry = cache.get(text_key(format_score(score)), partial(measure, f"sentence {index}", score))
        phones = list(_phones(score, syllables))
        stretches += cut_syllables(EmaRecording(f"sentence {index}", entry["positions"].numpy(), _RATE, phones), [])
    return EmaCorpus("synthetic EMA from VocalTractLab's tract", {"JD3": stretches})


def _phones(score: Score, syllables: list[tuple[str, str]]) -> Iterator[Phone]:
    """A plosive lasts as long as its closing gesture, and its vowel until the next one or the end of breath."""
    closures = []
    for tier in score.keys() & {"lip", "tongue-tip", "tongue-body"}:
        ends = (torch.tensor([gesture.duration for gesture in score[tier]]).cumsum(0) + _LAG).tolist()
        closures += [(end - each.duration, end) for each, end in zip(score[tier], ends, strict=True) if each.target]
    closures.sort()
    silence = sum(gesture.duration for gesture in score["lung-pressure"][:2]) + _LAG
    stops = [start for start, _ in closures[1:]] + [min(silence, _SECONDS)]
    for (start, release), stop, (plosive, vowel) in zip(closures, stops, syllables, strict=False):
        yield from (Phone(start, release, plosive), Phone(release, stop, vowel))


def labelled_folder(root: str | Path) -> EmaCorpus:
    """The syllables of all EMA files under `root`. A file's speaker is its name up to the first underscore."""
    root = Path(root)
    paths = files_under(root, SUFFIXES)
    if not paths:
        raise InputError(f"{root}: no such folder, or it has no {', '.join(SUFFIXES)} files")
    speakers: dict[str, list[Stretch]] = defaultdict(list)
    problems: list[str] = []
    for path in paths:
        name = re.fullmatch(r"([^_]+)_(\d*).*", path.stem.lower())
        speaker, number = (name[1], int(name[2] or -1)) if name else ("speaker", -1)
        try:
            if reason := _KNOWN_BAD.get((speaker, number)):
                raise InputError(f"{path}: a known bad sentence: {reason}")
            recording = read_ema(path)
            if not recording.phones:
                raise InputError(f"{path}: has no .lab or .TextGrid beside it")
        except InputError as error:
            problems.append(f"left out {error}")
        else:
            speakers[speaker] += cut_syllables(recording, problems)
    return EmaCorpus(f"recorded EMA from {root.name}", dict(speakers), problems)
