"""Articulation for a corpus, without sound or a report."""

import functools
import json
from pathlib import Path
from typing import Any

import safetensors.numpy
from tqdm import tqdm

from vocallearn.api.folder import Output, OutputFolder
from vocallearn.api.imitation import Imitation
from vocallearn.api.job import Files, Job, Recordings, Written
from vocallearn.api.model import Model, loaded
from vocallearn.api.recording import PathLike, Selection
from vocallearn.errors import InputError
from vocallearn.rates import CONTROL_RATE, FRAME_RATE
from vocallearn.storage import write_atomically

EXTRACTION_VERSION = 1
_ENDING = ".safetensors"


def extract(
    files: Files,
    out: PathLike,
    *,
    shard: tuple[int, int] = (0, 1),
    workers: int | None = None,
    progress: bool = True,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    model: Model | PathLike | None = None,
    **options: Any,
) -> Written:
    """Write `<stem>.safetensors` for each recording of these files and folders, and `manifest.csv`.

    It does only what `out` lacks. The rest is as for `imitate`.

    Args:
        shard: `(i, n)` does the i-th of n parts, from 0. Shards may write to one folder at the same time.
        workers: processes that decode; by default as the device and the cores suit.
        progress: show a bar.
    """
    part, parts = shard
    if not 0 <= part < parts:
        raise InputError(f"a shard is one of 0 to n - 1 of n, got {part} of {parts}")
    if workers is not None and workers < 0:
        raise InputError(f"workers must be 0 or more, got {workers}")
    if "simulator" in options:
        raise InputError("extract makes no sound, so it takes no simulator")
    selection = Selection(channel, start, end)
    inputs = Recordings(files, selection)
    if not inputs.names:
        return Written({}, inputs.problems)
    model = loaded(model, options)

    # Recordings that want one name fall into one shard, so that shards never compete for a name.
    names = sorted({name.casefold() for name in inputs.names.values()})
    own = set(names[part::parts])
    outputs = [Output(recording, name, [_ENDING]) for recording, name in inputs.names.items() if name.casefold() in own]
    folder = OutputFolder(Path(out), "extraction", model.settings | selection.settings(), f"{parts} {names}", part)
    with folder, Job(folder, outputs, inputs) as job:
        folder.plan(outputs, [_ENDING], set(names))
        results = model.results(job.recordings, job.unfinished, workers)
        done = len(outputs) - len(job.unfinished)
        for index, result in tqdm(results, total=len(outputs), initial=done, unit="file", disable=not progress):
            output = outputs[index]
            if isinstance(result, InputError):
                job.fail(output, result)
            else:
                output.seconds = result.seconds
                writers = {_ENDING: functools.partial(_write_tracks, imitation=result)}
                job.run_later(output, functools.partial(folder.write, output, writers))
        return job.finish()


def _write_tracks(path: Path, imitation: Imitation) -> None:
    tracks = imitation.tracks | {"f0": imitation.tracks["f0"][:, 0]}
    description = {
        "format_version": EXTRACTION_VERSION,
        "start": imitation.start,
        "voice": imitation.voice.name,
        "rates": {name: CONTROL_RATE if name == "muscles" else FRAME_RATE for name in tracks},
        "columns": {name: imitation.model.columns[name] for name in tracks},
    }
    # Under one key, since safetensors writes several in a random order.
    write_atomically(path, safetensors.numpy.save(tracks, {"vocallearn": json.dumps(description)}))
