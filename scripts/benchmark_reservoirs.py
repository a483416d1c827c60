"""Time vocallearn beside reservoirpy and resdag (the `peers` extra), on the same weights and data.

Each contender runs in a process of its own, once to warm up and then up to three times; the best time counts.
A peer is tried in each of its documented fast settings. `difference` is the largest gap between its
predictions and ours, and `memory` is the growth of the process's peak (or the GPU's) over its data.
"""

import argparse
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import loky
import numpy as np
import torch
from torch import Tensor

from vocallearn.evaluation.leave_one_out import leave_one_out
from vocallearn.nn import EchoStateNetwork, RLSReadout, ensemble

INPUTS, OUTPUTS, RIDGE, FOLDS, BLOCKS = 39, 26, 1e-3, 64, 2


@dataclass
class Case:
    kind: str  # fit, rls or crossval
    batch: int
    time: int = 51
    units: int = 300
    reservoirs: int = 1
    peers: bool = True


CASES = {
    "paper": Case("fit", 3200),
    "2000 units": Case("fit", 64, units=2000),
    "10000 steps": Case("fit", 1, 10_000),
    "RLS": Case("rls", 64 * BLOCKS),
    "cross-validation": Case("crossval", 640),
    "100 reservoirs": Case("fit", 64, reservoirs=100),
    "paper, 64 folds": Case("crossval", 3200, peers=False),
    "paper x 10": Case("fit", 32_000, peers=False),
}
# A contender prepares what is not timed, and returns the timed job. That returns weights, intercept last.
Job = Callable[[], Tensor]


def ours(case: Case, networks: list[EchoStateNetwork], x: Tensor, y: Tensor) -> Job:
    network = ensemble(networks) if len(networks) > 1 else networks[0]
    if case.kind == "fit":
        return lambda: network.fit(x, y).readout.weight.view(-1, case.units + 1, OUTPUTS)[-1]
    if case.kind == "crossval":
        return lambda: leave_one_out(network, x, y, torch.arange(len(x), device=x.device) % FOLDS).weights[0, -1]
    states = network.reservoir(x).contiguous()

    def update() -> Tensor:
        readout = RLSReadout(case.units, OUTPUTS, RIDGE, intercept=False).to(x.device)
        for block in zip(states.chunk(BLOCKS), y.chunk(BLOCKS), strict=True):
            readout.partial_fit(*block)
        return readout.weight

    return update


def resdag(case: Case, networks: list[EchoStateNetwork], x: Tensor, y: Tensor, compiled: bool = False) -> Job:
    from resdag.layers.readouts import RidgeReadoutLayer
    from resdag.layers.readouts import RLSReadout as TheirRLS
    from resdag.layers.reservoirs import ESNLayer

    layers = [ESNLayer(case.units, INPUTS, bias=False, device=x.device) for _ in networks]
    for layer, network in zip(layers, networks, strict=True):
        layer.cell.weight_feedback.copy_(network.reservoir.input_weight[0].T)
        layer.cell.weight_hh.copy_(network.reservoir.recurrent_weight[0].T)

    def run(layer: ESNLayer) -> Tensor:
        layer.reset_state()
        return layer(x, compile=compiled)

    def solve(states: Tensor, targets: Tensor) -> Tensor:
        readout = RidgeReadoutLayer(case.units, OUTPUTS, alpha=RIDGE, gram_dtype=torch.float64).to(x.device)
        readout.fit(states, targets)
        return torch.cat([readout.weight.T, readout.bias[None]])

    def update(states: Tensor) -> Tensor:
        readout = TheirRLS(case.units, OUTPUTS, bias=False, alpha=RIDGE, device=x.device)
        for block in zip(states.chunk(BLOCKS), y.chunk(BLOCKS), strict=True):
            readout.partial_fit(*block)
        return torch.nn.functional.pad(readout.weight.T, (0, 0, 0, 1))

    if case.kind == "rls":
        return partial(update, run(layers[0]))
    if case.kind == "crossval":
        return lambda: refit_folds(solve, run(layers[0]), y)
    return lambda: [solve(run(layer), y) for layer in layers][-1]


def reservoirpy(
    case: Case, networks: list[EchoStateNetwork], x: Tensor, y: Tensor, workers: int = 1, jax: bool = False
) -> Job:
    if jax:
        import jax as backend

        backend.config.update("jax_enable_x64", True)  # a float32 Gram matrix gives other readouts
        from reservoirpy.jax import nodes
    else:
        from reservoirpy import nodes
    inputs, targets = x.cpu().double().numpy(), y.cpu().double().numpy()
    weights = [
        [w[0].T.cpu().double().numpy() for w in (n.reservoir.input_weight, n.reservoir.recurrent_weight)]
        for n in networks
    ]
    reservoirs = [nodes.Reservoir(Win=w_in, W=w_res, input_dim=INPUTS) for w_in, w_res in weights]
    parallel = {"workers": workers} if workers != 1 else {}

    def run(reservoir: nodes.Reservoir) -> np.ndarray:
        if reservoir.initialized:
            reservoir.reset()
        return reservoir.run(inputs, **parallel)

    def weights_of(readout: nodes.Ridge) -> Tensor:
        return torch.from_numpy(np.vstack([readout.Wout, np.zeros(OUTPUTS) + np.asarray(readout.bias)]))

    def solve(states: np.ndarray, wanted: np.ndarray) -> Tensor:
        return weights_of(nodes.Ridge(RIDGE).fit(states.reshape(-1, case.units), wanted.reshape(-1, OUTPUTS)))

    def update(states: np.ndarray) -> Tensor:
        readout = nodes.RLS(RIDGE, fit_bias=False)
        for block in zip(
            np.split(states.reshape(-1, case.units), BLOCKS),
            np.split(targets.reshape(-1, OUTPUTS), BLOCKS),
            strict=True,
        ):
            readout.partial_fit(*block)
        return weights_of(readout)

    if case.kind == "rls":
        return partial(update, np.asarray(run(reservoirs[0])))
    if case.kind == "crossval":
        return lambda: refit_folds(solve, np.asarray(run(reservoirs[0])), targets)
    return lambda: [solve(np.asarray(run(reservoir)), targets) for reservoir in reservoirs][-1]


def refit_folds(solve: Callable, states: Tensor | np.ndarray, targets: Tensor | np.ndarray) -> Tensor:
    """The best that a peer can do: compute the states once, and refit only the readout."""
    folds = np.arange(len(states)) % FOLDS
    return [solve(states[folds != fold], targets[folds != fold]) for fold in range(FOLDS)][-1]


CONTENDERS = {
    "vocallearn": ours,
    "resdag": resdag,
    "resdag, compiled": partial(resdag, compiled=True),
    "reservoirpy": reservoirpy,
    "reservoirpy, workers": partial(reservoirpy, workers=-1),
    "reservoirpy, jax": partial(reservoirpy, jax=True),
}


@torch.no_grad()
def measure(case: Case, contender: str, device: str) -> tuple[float, float, np.ndarray]:
    """Seconds, megabytes, and predictions for the first frames."""
    generator = torch.Generator().manual_seed(0)
    x = torch.empty(case.batch, case.time, INPUTS).uniform_(-1, 1, generator=generator).to(device)
    y = x[..., :OUTPUTS].roll(1, 1).mul_(x[..., -OUTPUTS:]).add_(x[..., :OUTPUTS])
    networks = [
        EchoStateNetwork(
            INPUTS, OUTPUTS, case.units, input_scale=None, bias_scale=0, ridge=RIDGE, generator=generator
        ).to(device)
        for _ in range(case.reservoirs)
    ]
    probe = torch.nn.functional.pad(networks[-1].reservoir(x[:1, :51])[0], (0, 1), value=1).cpu().double()
    job = CONTENDERS[contender](case, networks, x, y)

    def peak() -> float:
        return (
            torch.cuda.max_memory_allocated() / 2**20
            if x.is_cuda
            else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        )

    before, times = peak(), []
    while len(times) < 2 or (len(times) < 4 and sum(times) < 3):
        started = time.perf_counter()
        weights = job().cpu()
        times.append(time.perf_counter() - started)
    return min(times), peak() - before, (probe @ weights.double()).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--contenders", nargs="+", choices=list(CONTENDERS)[1:], default=list(CONTENDERS)[1:])
    parser.add_argument("--patience", type=float, default=120, help="seconds, after which a peer is given up")
    options = parser.parse_args()
    print("| case | contender | seconds | x ours | memory (MB) | difference |\n|---|---|---|---|---|---|")
    for name in options.cases:
        results = []
        for contender in ["vocallearn", *(options.contenders if CASES[name].peers else ())]:
            process = loky.ProcessPoolExecutor(1)
            try:
                job = process.submit(measure, CASES[name], contender, options.device)
                results.append(job.result(options.patience if results else None))
            except TimeoutError:
                print(f"| {name} | {contender} | not done twice in {options.patience:g} | | | |", flush=True)
                continue
            finally:
                process.shutdown(kill_workers=True)
            (seconds, memory, predictions), (reference, _, ours_predict) = results[-1], results[0]
            gap = np.abs(predictions - ours_predict).max()
            print(
                f"| {name} | {contender} | {seconds:.3f} | {seconds / reference:.1f} | {memory:.0f} | {gap:.0e} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
