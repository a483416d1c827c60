"""`vocallearn evaluate`: imitate recordings whose text or articulography is known, and score the imitations."""

import argparse
from collections.abc import Mapping
from typing import Any

import vocallearn
from vocallearn.api import defaults
from vocallearn.cli.options import add_ema_options, add_recording_options, keywords


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn evaluate",
        description="Imitate each recording that has a transcript or EMA. Write the error rates of originals and "
        "imitations, and correlations with the EMA, to metrics.json, files.csv and report.html.",
    )
    add_recording_options(parser)
    parser.add_argument("--recogniser", default=defaults.RECOGNISER, metavar="MODEL", help="a Whisper's id or folder")
    parser.add_argument("--language", metavar="CODE", help="such as en; default: as Whisper hears each original")
    add_ema_options(parser)
    options = parser.parse_args(arguments)

    evaluation = vocallearn.evaluate(**keywords(options))
    _print_scores(evaluation.metrics)
    print(f"Report: {evaluation.report}")
    return 1 if evaluation.problems else 0


def _print_scores(metrics: Mapping[str, Any]) -> None:
    from vocallearn.report.evaluation_page import rates_table

    if "intervals" in metrics:
        intervals = "; 95% intervals in brackets" if metrics["intervals"] else ""
        print(f"\n{metrics['transcribed_files']} files, {metrics['words']} words{intervals}")
        for row in [["", "word errors", "character errors"], *rates_table(metrics)]:
            print("  {:<12}{:<28}{}".format(*row))
    if "ema_files" in metrics:
        print(f"\nMean correlation with the EMA of {metrics['ema_files']} files: {metrics['ema_correlation']:.3f}")
        print(f"With the silence before and after the speech: {metrics['ema_correlation_with_silence']:.3f}")
        if "ema_rmse_mm" in metrics:
            print(f"Calibrated on other recordings, with an RMS error of {metrics['ema_rmse_mm']:.2f} mm")
