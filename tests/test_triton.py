"""The GPU's kernel, as far as it can be checked without a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

triton = pytest.importorskip("triton")

INTERPRETED = """
import torch
from helpers import random_ladder
from vocallearn.simulators.tube import ladder_cpu, ladder_cuda

torch.manual_seed(0)
arguments, grad = random_ladder(frames=2, frequencies=40), torch.randn(2, 3, 40, dtype=torch.float64)
results = [[each.forward(*arguments), *each.backward(*arguments, grad, True)] for each in (ladder_cuda, ladder_cpu)]
torch.testing.assert_close(*results)
"""


def test_in_triton_s_interpreter_it_equals_the_cpu_s():
    """In a process of its own, since Triton reads this variable as it is imported."""
    pytest.importorskip("triton", "3.8")  # 3.6's interpreter fails with today's NumPy
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, "-c", INTERPRETED], cwd=Path(__file__).parent, env=environment, check=True)


@pytest.mark.parametrize("adjoint", [False, True])
def test_it_compiles_for_an_h100(adjoint):
    from vocallearn.simulators.tube.ladder_cuda import _pass

    types = ["*fp32"] * 4 + ["*fp64"] + ["*fp32"] * 2 + ["i32"] * 5 + ["constexpr"]
    source = triton.compiler.ASTSource(_pass, dict(zip(_pass.arg_names, types, strict=True)), {"ADJOINT": adjoint})
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    assert triton.compile(source, target, {"num_warps": 1}).asm["cubin"]
