"""`vocallearn gather`: the runs under some folders as tables and figures."""

import argparse
import csv
from pathlib import Path
from typing import Any

from vocallearn.cli.main import complain
from vocallearn.cli.run_directory import check_unused
from vocallearn.cli.stored_config import CONFIG, read_settings
from vocallearn.errors import InputError
from vocallearn.evaluation import sweep
from vocallearn.formats.metrics import METRICS, read_metrics
from vocallearn.formats.spreadsheet import write_csv, write_records
from vocallearn.formats.text import read_text
from vocallearn.report.callback import REPORT, UTTERANCES
from vocallearn.report.page import encode_figure
from vocallearn.report.sweep_page import summary_table, sweep_figures, sweep_report
from vocallearn.storage import write_atomically


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="vocallearn gather",
        description="Write summary.csv (mean ± SD over seeds), sweep.csv (runs), curves.csv (iterations), "
        "utterances.csv, figures and report.html.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="searched for runs at any depth")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--format", choices=("pdf", "svg"), default="pdf", help="of the figures")
    options = parser.parse_args(arguments)
    check_unused(out := options.out)
    runs, failed = [], False
    for run in sorted({config.parent for folder in options.folders for config in folder.rglob(CONFIG)}):
        try:
            runs += sweep.replicates(str(run), read_settings(run / CONFIG), read_metrics(run / METRICS))
        except InputError as error:
            complain(InputError(f"left out {run}: {error}"))
            failed = True
    if not runs:
        raise InputError(f"no finished runs under {', '.join(map(str, options.folders))}")

    conditions = sweep.conditions(runs)
    keyed = [({"run": x.run, **levels, "seed": x.settings["seed"]}, x) for levels, group in conditions for x in group]
    tables = {
        "sweep.csv": [key | {"member": each.member} | each.scores for key, each in keyed],
        "curves.csv": [key | {"iteration": i} | scores for key, each in keyed for i, scores in enumerate(each.curve)],
        UTTERANCES: [key | row for key, each in keyed for row in _utterances(each)],
    }
    for name, records in tables.items():
        if records:
            write_records(out / name, records)
    write_csv(out / "summary.csv", *summary_table(conditions))
    for name, figure in (drawn := sweep_figures(conditions)).items():
        write_atomically(out / f"{name}.{options.format}", encode_figure(figure, options.format))
    sweep_report(conditions, drawn).write(out / REPORT)
    print(f"{len(runs)} replicates of {len(conditions)} conditions. Report: {out / REPORT}")
    return int(failed)


def _utterances(replicate: sweep.Replicate) -> list[dict[str, Any]]:
    path = Path(replicate.run, UTTERANCES)
    rows = csv.DictReader(read_text(path).splitlines()) if path.exists() else ()
    return [row for row in rows if row.get("member", "") == replicate.member]
