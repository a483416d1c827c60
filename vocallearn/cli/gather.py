"""`vocallearn gather`: the runs under some folders as one table and plot."""

import argparse
import json
from pathlib import Path
from typing import Any

import yaml

from vocallearn.cli.main import complain
from vocallearn.cli.run_directory import CONFIG, METRICS, check_unused, headline
from vocallearn.errors import InputError
from vocallearn.formats.spreadsheet import write_csv
from vocallearn.formats.text import read_text
from vocallearn.report.sweep import sweep_report
from vocallearn.report.tensorboard import flatten


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn gather", description="Collect runs into sweep.csv and report.html."
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="searched for runs at any depth")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    options = parser.parse_args(arguments)
    check_unused(options.out)
    runs = sorted({config.parent for folder in options.folders for config in folder.rglob(CONFIG)})
    rows, failed = [], False
    for run in runs:
        try:
            rows += _rows(run)
        except (InputError, ValueError, yaml.YAMLError) as error:
            complain(InputError(f"left out {run}: {error}"))
            failed = True
    if not rows:
        raise InputError(f"no finished runs under {', '.join(map(str, options.folders))}")

    settings, scores = zip(*rows, strict=True)
    keys = dict.fromkeys(key for each in settings for key in each)
    varied = [key for key in keys if key != "out" and len({str(each.get(key)) for each in settings}) > 1]
    measures = list(dict.fromkeys(key for each in scores for key in each))
    table = [
        [given["out"], *(given.get(k, "") for k in varied), *(got.get(k, "") for k in measures)] for given, got in rows
    ]
    write_csv(options.out / "sweep.csv", ["run", *varied, *measures], table)
    sweep_report(varied, measures, table).write(options.out / "report.html")
    print(f"{len(table)} rows in {options.out / 'sweep.csv'} and {options.out / 'report.html'}")
    return int(failed)


def _rows(run: Path) -> list[tuple[dict[str, Any], dict[str, float]]]:
    """The settings and scores of a run, or of each member of its ensemble."""
    config, metrics = yaml.safe_load(read_text(run / CONFIG)), json.loads(read_text(run / METRICS))
    settings = flatten(config) | {"out": str(run)}
    settings.pop("data.seed", None)  # follows `seed`
    members = metrics.get("members", [])
    if len(members) < 2:
        return [(settings, headline(metrics))]
    return [(settings | {"member": member["name"]}, headline(member)) for member in members]
