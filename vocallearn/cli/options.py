"""Options that several commands share. Parsing them does not import torch, so that help comes at once."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda or cuda:N; default: CUDA where it works")


def announced_device(name: str | None) -> "torch.device":
    """The device for `--device`, printed, and set to give the same result each time."""
    from vocallearn.devices import choose_device, make_repeatable

    device = choose_device(name)
    make_repeatable(device)
    print(f"Device: {device}", flush=True)
    return device


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="AUDIO", help="recordings in any usual format, or folders"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--channel", type=int, metavar="N", help="of each recording, from 1; default: the mean of all")


def add_learner_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="RUN_DIR", help="default: the pretrained learner")
    parser.add_argument("--member", type=int, default=0, metavar="N", help="which member of that run's ensemble")
    parser.add_argument("--ear", metavar="DIR", help="a copy of the learner's encoder, in place of its download")


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    """For the commands that imitate recordings."""
    add_file_options(parser)
    parser.add_argument("--start", type=float, default=0.0, metavar="SECONDS", help="of each recording")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="of each recording")
    add_learner_options(parser)
    parser.add_argument("--calibration", type=Path, metavar="DIR", help="from `calibrate`: also that speaker's sensors")
    parser.add_argument(
        "--voice",
        metavar="jd3|own|woman|child|DIR",
        help="own has the talker's pitch and tract length; default: the one that the learner practised with",
    )
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--polish", action="store_true", help="improve the first pass")
    effort.add_argument("--fast", action="store_false", dest="polish", help="one pass (default)")
    parser.set_defaults(polish=False)
    parser.add_argument("--muscles", action="store_true", help="move through the muscles, and write their activations")
    parser.add_argument("--controller", type=Path, metavar="RUN_DIR", help="a tracking run's, for --muscles")
    add_device_option(parser)


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The options as the keywords of a function of `vocallearn.api`, with the device announced."""
    return vars(options) | {"device": announced_device(options.device)}


def add_ema_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sensors", type=parse_sensors, metavar="UL=8,LL=9,...", help="their numbers from 1, or names")
    parser.add_argument("--rate", type=float, metavar="HZ", help="of EMA files that do not say it")


def parse_sensors(text: str) -> dict[str, str]:
    """`UL=8,TT=tip` as a mapping."""
    sensors = {}
    for assignment in text.split(","):
        name, _, own = assignment.partition("=")
        name = name.strip().upper()
        if name in sensors or not own.strip():
            raise argparse.ArgumentTypeError(f"name each sensor once, as in UL=8,TT=tip; got '{assignment}'")
        sensors[name] = own
    return sensors
