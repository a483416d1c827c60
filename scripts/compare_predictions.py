"""Errors of `EchoStateNetwork` and of reservoirpy, each with 300 units and its defaults, on reservoirpy's series.

Each entry is the median over seeds. NRMSE is over 1,000 steps that follow 2,000 of training. Generation stays on
track until its error first passes 0.4 standard deviations, or for all 1,000 steps.
"""

import argparse
import warnings

import numpy as np
import torch
from reservoirpy import datasets, nodes

from vocallearn.nn import EchoStateNetwork

UNITS, WARM_UP, TRAINED, STEPS, OFF_TRACK = 300, 100, 2000, 3000, 0.4
LENGTH = STEPS + 600


def scaled(series: np.ndarray) -> np.ndarray:
    series = series[500:].reshape(len(series) - 500, -1)
    return 2 * (series - series.min(0)) / np.ptp(series, axis=0) - 1


def ahead(series: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    return series[:STEPS], series[steps : STEPS + steps]


def narma(order: int, **constants: float) -> tuple[np.ndarray, ...]:
    return tuple(each[-STEPS:] for each in datasets.narma(STEPS + order, order=order, seed=7, **constants))


def both(x: np.ndarray, y: np.ndarray, seed: int) -> tuple[EchoStateNetwork, nodes.Reservoir, nodes.Ridge]:
    """Fitted, with the peer's reservoir at the end of the training steps."""
    ours = EchoStateNetwork(x.shape[1], y.shape[1], UNITS, generator=torch.Generator().manual_seed(seed))
    ours.fit(x[None, :TRAINED], y[None, :TRAINED], weights=(np.arange(TRAINED) >= WARM_UP)[None] * 1.0)
    reservoir = nodes.Reservoir(UNITS, seed=seed)
    return ours, reservoir, nodes.Ridge().fit(reservoir.run(x[:TRAINED])[WARM_UP:], y[WARM_UP:TRAINED])


def errors(x: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
    ours, reservoir, readout = both(x, y, seed)
    guesses = ours(x[None])[0, TRAINED:], readout.run(reservoir.run(x[TRAINED:]))
    return [np.sqrt(np.mean((guess - y[TRAINED:]) ** 2)) / y.std() for guess in guesses]


def steps_on_track(series: np.ndarray, seed: int) -> list[int]:
    x, y = ahead(series, 1)
    ours, reservoir, readout = both(x, y, seed)
    theirs = [x[TRAINED]]
    for _ in range(STEPS - TRAINED):
        theirs.append(readout.step(reservoir.step(theirs[-1])))
    paths = ours.generate(x[None, : TRAINED + 1], STEPS - TRAINED)[0], np.array(theirs[1:])
    near = (np.sqrt(np.mean((path - y[TRAINED:]) ** 2, 1)) < OFF_TRACK * y.std() for path in paths)
    return [int(each.cumprod().sum()) for each in near]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(10, 10 + parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    series = {
        "Mackey-Glass": scaled(datasets.mackey_glass(LENGTH, seed=7)),
        "Lorenz": scaled(datasets.lorenz(LENGTH, x0=[2.0, 1.0, 3.0])),
        "Mackey-Glass, delay 30": scaled(datasets.mackey_glass(LENGTH, tau=30, seed=7)),
        "Double scroll": scaled(datasets.doublescroll(LENGTH)),
        "Multiscroll": scaled(datasets.multiscroll(LENGTH)),
        "Lorenz-96": scaled(datasets.lorenz96(LENGTH, N=5, h=0.03)),
        "Two sines": scaled(datasets.mso2(LENGTH)),
        "Rössler, c = 9": scaled(datasets.rossler(LENGTH, c=9.0, h=0.2)),
        "Rabinovich-Fabrikant": scaled(datasets.rabinovich_fabrikant(LENGTH)),
    }
    tasks = {f"{name}, 10 steps ahead": ahead(each, 10) for name, each in series.items()}
    tasks |= {"NARMA-10": narma(10, a1=0.3, a2=0.05, b=1.5, c=0.1), "NARMA-30": narma(30)}
    print("| NRMSE | vocallearn | reservoirpy | ratio |\n|---|---|---|---|")
    for name, pair in tasks.items():
        ours, theirs = np.median([errors(*pair, seed) for seed in seeds], 0)
        print(f"| {name} | {ours:.2g} | {theirs:.2g} | {ours / theirs:.2f} |", flush=True)
    print("\n| Steps on track | vocallearn | reservoirpy |\n|---|---|---|")
    for name, each in series.items():
        ours, theirs = np.median([steps_on_track(each, seed) for seed in seeds], 0)
        print(f"| {name} | {ours:.0f} | {theirs:.0f} |", flush=True)


if __name__ == "__main__":
    main()
