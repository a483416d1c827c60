import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from vocallearn.errors import InputError
from vocallearn.nn import RidgeReadout, RLSReadout, least_squares
from vocallearn.nn.linear import linear


def ridge_by_lstsq(x, y, ridge, intercept, weights=None):
    x, y = x.cpu().double().numpy(), y.cpu().double().numpy()
    root = np.sqrt(np.ones(len(x)) if weights is None else weights)[:, None]
    design = np.vstack(
        [
            np.column_stack([x, np.full(len(x), float(intercept))]) * root,
            np.sqrt(ridge) * np.eye(x.shape[1], x.shape[1] + 1),
        ]
    )
    return torch.from_numpy(np.linalg.lstsq(design, np.vstack([y * root, np.zeros((x.shape[1], y.shape[1]))]))[0])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.sets(st.integers(1, 59), max_size=8), ridge=st.sampled_from([1e-6, 1e-3, 10.0]), intercept=st.booleans())
def test_rls_over_any_split_is_the_one_shot_ridge_solution(device, cuts, ridge, intercept):
    x, y = torch.randn(60, 8, device=device) + 1, torch.randn(60, 3, device=device)
    readout = RLSReadout(8, 3, ridge, intercept).to(device)
    for block in zip(x.tensor_split(sorted(cuts)), y.tensor_split(sorted(cuts)), strict=True):
        readout.partial_fit(*block)
    assert_close(readout.weight.cpu(), ridge_by_lstsq(x, y, ridge, intercept), atol=1e-6, rtol=1e-6)


def test_forgetting_discounts_each_earlier_block(device):
    x, y = torch.randn(3, 20, 4, device=device), torch.randn(3, 20, 2, device=device)
    readout = RLSReadout(4, 2, 0.1, forgetting=0.5).to(device)
    for block in zip(x, y, strict=True):
        readout.partial_fit(*block)
    expected = ridge_by_lstsq(x.flatten(0, 1), y.flatten(0, 1), 0.1, True, np.repeat([0.25, 0.5, 1], 20))
    assert_close(readout.weight.cpu(), expected)


def test_a_tiny_ridge_is_right_on_nearly_collinear_float32_input_even_after_float(device):
    x = (torch.randn(5000, 3) @ torch.randn(3, 20) + 1e-4 * torch.randn(5000, 20)).to(device)
    y = torch.randn(5000, 1, device=device)
    readout = RidgeReadout(20, 1, 1e-6).float().to(device).fit(x, y)
    assert_close(readout.weight.cpu(), ridge_by_lstsq(x, y, 1e-6, True), rtol=1e-3, atol=1e-2)


def test_a_block_with_nan_is_refused_and_nothing_is_lost():
    x, y = torch.randn(20, 4), torch.randn(20, 2)
    readout = RLSReadout(4, 2).fit(x, y)
    before = {name: value.clone() for name, value in readout.state_dict().items()}
    with pytest.raises(InputError, match="NaN"):
        readout.partial_fit(x, y / 0)
    assert_close(readout.state_dict(), before)


def test_the_fast_linear_layer_equals_torch_with_its_gradients():
    arguments = [torch.randn(*shape, requires_grad=True) for shape in ((4, 50, 90), (70, 90), (70,))]
    results = [function(*arguments) for function in (linear, torch.nn.functional.linear)]
    gradients = [torch.autograd.grad(each.sin().sum(), arguments) for each in results]
    assert_close((results[0], gradients[0]), (results[1], gradients[1]), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("offset", [0, 10**7])
def test_whole_numbers_and_large_offsets_are_fitted(offset):
    x = torch.arange(10)[:, None] + offset
    y = 2.0 * (x - offset) + 1
    assert_close(RidgeReadout(1, 1).fit(x, y)(x).float(), y, atol=1e-3, rtol=0)
    assert_close(RLSReadout(1, 1).partial_fit(x[:5], y[:5]).partial_fit(x[5:], y[5:])(x.float()), y, atol=1e-3, rtol=0)


def test_single_frames_need_few_factorisations(monkeypatch):
    x, y, readout = torch.randn(260, 64), torch.randn(260, 2), RLSReadout(64, 2, 0.1)
    readout.fit(x[:130], y[:130])
    solves, solve = [], least_squares.solve
    monkeypatch.setattr(least_squares, "solve", lambda *arguments: solves.append(1) or solve(*arguments))
    for frame in zip(x[130:].split(1), y[130:].split(1), strict=True):
        readout.partial_fit(*frame)
    assert len(solves) == 2
    assert_close(readout.weight, ridge_by_lstsq(x, y, 0.1, True))
