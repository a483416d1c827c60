"""The `vocallearn` command. It loads a subcommand, and with it torch, only once one is chosen."""

import argparse
import importlib
import io
import logging
import signal
import sys
import warnings
from collections.abc import Sequence

from vocallearn.errors import InputError, SimulatorError

_COMMANDS = {
    "train": "run an experiment: [experiment=NAME] [seed=N] [out=DIR] [any Hydra override] [-m]",
    "resume": "finish an interrupted run in its own directory",
    "gather": "collect the runs of a sweep into one table and plot",
    "imitate": "imitate recordings with the simulated vocal tract",
    "evaluate": "score imitations by Whisper's error rates, and against articulography",
    "synthesize": "turn a parameter table, gestural score, segment file or tract sequence into sound",
    "track": "infer muscle activations from articulography (EMA)",
}
_NOISE = (".*smaller than the logging interval", ".*isinstance.treespec, LeafSpec", ".*in eval mode at the start")


class Terminated(BaseException):
    """SIGTERM, which ends a command as Ctrl-C does."""


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    parser = argparse.ArgumentParser(prog="vocallearn", description="A simulated vocal tract that learns to speak.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(arguments[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name can be any bytes
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        module = importlib.import_module(f"vocallearn.cli.{command}")
        quieten_lightning()
        return module.main(arguments[1:]) or 0
    except (InputError, SimulatorError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
    except Terminated:
        complain(InputError("stopped by SIGTERM; `vocallearn resume` finishes a run"))
        return 128 + signal.SIGTERM
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _terminate(*_: object) -> None:
    raise Terminated


def complain(error: Exception) -> None:
    print(f"vocallearn: error: {error}", file=sys.stderr)


def quieten_lightning() -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _NOISE:
        warnings.filterwarnings("ignore", message)
