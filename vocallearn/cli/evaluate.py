"""`vocallearn evaluate`: imitate recordings whose text or articulography is known, and score the imitations."""

import argparse
import functools
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from vocallearn.cli import build
from vocallearn.cli.files import Inputs
from vocallearn.cli.mimic import SHOWN, Imitation, Mimic, add_learner_options
from vocallearn.cli.run_directory import METRICS, REPORT
from vocallearn.errors import InputError
from vocallearn.evaluation.articulography import aligned, correlations
from vocallearn.evaluation.error_rates import count_errors
from vocallearn.evaluation.sentences import SOUNDS, Scored, summary
from vocallearn.evaluation.whisper import Whisper
from vocallearn.features.mel import ANALYSIS_RATE
from vocallearn.formats import audio, ema
from vocallearn.formats.ema.mview import read_mview_audio
from vocallearn.formats.spreadsheet import write_csv
from vocallearn.formats.text import file_beside, read_text
from vocallearn.report.evaluation import add_transcripts, evaluation_report, flesh_point_paths, rates_table
from vocallearn.report.page import Page
from vocallearn.report.recordings import add_recording
from vocallearn.resampling import resample
from vocallearn.storage import write_json

_MAX_TEXT_BYTES = 2**16  # ten minutes of speech take a sixth of it


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if options.out.exists() and (not options.out.is_dir() or any(options.out.iterdir())):
        raise InputError(f"{options.out} already exists and is left as it is; choose another --out")
    inputs = Inputs(options.files, (*audio.SUFFIXES, ".mat"))
    # A .mat file is a recording of its own only where there is no audio beside it.
    inputs.paths = [each for each in inputs.paths if not (_is_mview(each) and file_beside(each, audio.SUFFIXES))]
    references = dict(inputs.read(_references))
    inputs.paths = list(references)
    if not references:
        raise InputError("there is nothing to score")
    judge = Judge(options, references)
    mimic = Mimic(options)

    def read(path: Path) -> Tensor:
        return (read_mview_audio if _is_mview(path) else audio.read_audio)(path, mimic.voice.sample_rate)

    files, details = [], Page("", "")
    for batch in mimic(inputs.read(read), options.out / "imitations"):
        for each, scored in zip(batch, judge(batch, mimic.voice.sample_rate), strict=True):
            paths = None
            if (real := references[each.source][1]) is not None:
                try:
                    paths = aligned(real, each.flesh_points.numpy())
                    scored.correlations = correlations(*paths[1:])
                except InputError as error:
                    inputs.fail(error)
            files.append(scored)
            if len(files) <= SHOWN:
                add_recording(details, scored.name, {"original": each.original, "imitation": each.audio}, mimic.voice)
                if scored.heard:
                    add_transcripts(details, scored)
                if paths is not None:
                    details.figure(flesh_point_paths(*paths), "Measured and inferred flesh points")
    if files:
        _write(options, files, details, inputs.problems)
    return int(inputs.failed)


class Judge:
    """Whisper, on the recordings that have a text. It is loaded only if there are any."""

    def __init__(self, options: argparse.Namespace, references: dict[Path, tuple[str, ema.Recording | None]]) -> None:
        self.texts = {path: text for path, (text, _) in references.items() if text}
        self.language = options.language
        if self.texts:
            self.whisper = Whisper(options.recogniser, build.device())
            if self.language:
                self.whisper.check_language(self.language)

    def __call__(self, batch: Sequence[Imitation], rate: int) -> list[Scored]:
        files = [Scored(str(each.source), len(each.original) / rate, self.texts.get(each.source, "")) for each in batch]
        wide = functools.partial(resample, old_rate=rate, new_rate=ANALYSIS_RATE)
        spoken = [(f, wide(e.original), wide(e.audio)) for f, e in zip(files, batch, strict=True) if f.text]
        for scored, original, _ in spoken:
            scored.language = self.language or self.whisper.language_of(original)
        for language in {scored.language for scored, *_ in spoken}:
            group, *sounds = zip(*(each for each in spoken if each[0].language == language), strict=True)
            for sound, recordings in zip(SOUNDS, sounds, strict=True):
                for scored, heard in zip(group, self.whisper.transcribe(recordings, language), strict=True):
                    text = self.whisper.normalised(scored.text, language)
                    scored.heard[sound] = heard
                    if text:  # or it held only what is not scored, such as [noise]
                        scored.errors[sound] = count_errors(text, self.whisper.normalised(heard, language))
        return files


def _is_mview(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def _references(path: Path) -> tuple[str, ema.Recording | None]:
    transcript, positions = file_beside(path, [".txt"]), file_beside(path, ema.SUFFIXES)
    if transcript is None and positions is None:
        cause = f"has neither {path.stem}.txt nor EMA ({', '.join(ema.SUFFIXES)}) beside it"
        raise InputError(f"{path}: {cause if path.exists() else 'no such file'}")
    text = " ".join(read_text(transcript, _MAX_TEXT_BYTES).split()) if transcript else ""
    if transcript and not any(map(str.isalnum, text)):
        raise InputError(f"{transcript}: has no words")
    return text, ema.read_ema(positions) if positions else None


def _write(options: argparse.Namespace, files: list[Scored], details: Page, problems: list[str]) -> None:
    settings = {"recogniser": options.recogniser, "model": str(options.model or "pretrained"), "fast": options.fast}
    metrics, rows = summary(files) | settings | {"problems": problems}, [each.row() for each in files]
    header = list(dict.fromkeys(key for row in rows for key in row))
    write_csv(options.out / "files.csv", header, ([row.get(key, "") for key in header] for row in rows))
    evaluation_report(metrics, files, details, problems).write(options.out / REPORT)
    write_json(options.out / METRICS, metrics)
    if "intervals" in metrics:
        print(f"\n{metrics['transcribed_files']} files, {metrics['words']} words; 95% intervals in brackets")
        for row in [["", "word errors", "character errors"], *rates_table(metrics)]:
            print("  {:<12}{:<28}{}".format(*row))
    if "ema_files" in metrics:
        print(f"\nMean correlation with the EMA of {metrics['ema_files']} files: {metrics['ema_correlation']:.3f}")
    print(f"Report: {options.out / REPORT}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vocallearn evaluate",
        description="Imitate each recording that has <stem>.txt or EMA beside it. Write the error rates of originals "
        "and imitations, and correlations with the EMA, to metrics.json, files.csv and report.html.",
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="DIR", help="folders or recordings")
    add_learner_options(parser)
    parser.add_argument(
        "--recogniser", default="openai/whisper-small", metavar="MODEL", help="a Whisper's id or folder"
    )
    parser.add_argument("--language", metavar="CODE", help="such as en; default: as Whisper hears each original")
    return parser
