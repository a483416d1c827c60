"""`vocallearn extract`: articulation for a corpus."""

import argparse

import vocallearn
from vocallearn.cli.options import add_recording_options, keywords


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn extract",
        description="Write DIR/<stem>.safetensors (parameters, tract_variables, flesh_points, f0) for each recording, "
        "in the same subfolders, and manifest.csv. Run again, it does only what is missing.",
    )
    add_recording_options(parser)
    parser.add_argument("--shard", type=_shard, default=(0, 1), metavar="I/N", help="do part I of N, counted from 0")
    parser.add_argument("--workers", type=int, metavar="N", help="processes that decode; default: to suit the device")
    options = parser.parse_args(arguments)

    written = vocallearn.extract(**keywords(options))
    if written.manifest:
        print(f"{len(written.stems)} recordings are done. Manifest: {written.manifest}")
    return 1 if written.problems else 0


def _shard(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected I/N, as in 0/8; got '{text}'")
    return int(part), int(parts)
