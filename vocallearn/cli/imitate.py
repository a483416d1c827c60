"""`vocallearn imitate`: recordings in, and the simulated tract's imitations of them out."""

import argparse

import vocallearn
from vocallearn.cli.options import add_recording_options, keywords


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn imitate",
        description="Write DIR/<stem>.wav, .params.csv, .variables.csv, .ema.csv and .tract.txt for each recording, "
        "and .phones.csv where labels lie beside it, with manifest.csv and report.html. Run again, it does only what "
        "is missing. A name that is taken gets -2, -3 and so on.",
    )
    add_recording_options(parser)
    parser.add_argument(
        "--simulator", choices=("vtl", "tube"), default="vtl", help="the tube is quicker, and less exact"
    )
    parser.add_argument("--video", action="store_true", help="also write <stem>.mp4")
    parser.add_argument("--figure", choices=("pdf", "svg"), help="also write <stem>.pdf or <stem>.svg")
    options = parser.parse_args(arguments)

    written = vocallearn.imitate_files(**keywords(options))
    if written.report:
        print(f"Report: {written.report}")
    return 1 if written.problems else 0
