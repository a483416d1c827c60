import numpy as np
import pytest
import reservoirpy.datasets
import reservoirpy.nodes
import torch
from torch.testing import assert_close

from vocallearn.errors import InputError
from vocallearn.evaluation.leave_one_out import leave_one_out
from vocallearn.nn import (
    EchoStateNetwork,
    ExtremeLearningMachine,
    Reservoir,
    echo_state_network,
    ensemble,
    ensemble_member,
)
from vocallearn.nn.descent import Sequences
from vocallearn.nn.input_weights import fit_input_weights

RICH = {"leak": 0.6, "bias_scale": 0.5, "input_scale": 0.4, "washout": 3}


def by_the_equation(reservoir, x):
    w_in, w_res, bias, leak = (each[0] for each in reservoir.buffers())
    h, states = x.new_zeros(len(x), reservoir.hidden_size), []
    for frame in [x[:, 0]] * reservoir.washout + list(x.unbind(1)):
        h = (1 - leak) * h + leak * torch.tanh(frame @ w_in + h @ w_res + bias)
        states.append(h)
    return torch.stack(states[reservoir.washout :], 1)


@pytest.mark.parametrize(
    ("batch", "time", "radius"),
    [(3, 40, 0.9), (120, 20, 0.9), (2, 2500, 0.8), (1, 2100, 1.0)],
    ids=["small", "fused", "in segments", "memory too long for segments"],
)
def test_states_follow_the_equation(device, batch, time, radius):
    settings = RICH if radius < 1 else {"input_scale": 1e-3, "leak": 0.05, "bias_scale": 0}
    reservoir = Reservoir(4, 100, spectral_radius=radius, **settings).to(device)
    x = torch.randn(batch, time, 4, device=device)
    assert_close(reservoir(x), by_the_equation(reservoir, x), atol=2e-5, rtol=0)


def test_spectral_radius_and_paper_input_scale():
    reservoir = Reservoir(20, 80, spectral_radius=0.95, input_scale=None, bidirectional=True)
    assert np.abs(np.linalg.eigvals(reservoir.recurrent_weight)).max(1) == pytest.approx([0.95, 0.95], abs=1e-5)
    assert reservoir.input_weight.abs().max() == pytest.approx(1 / 20, rel=0.01)


def test_predictions_agree_with_reservoirpy(device):
    x, fresh = torch.rand(30, 51, 39) * 2 - 1, torch.rand(51, 39) * 2 - 1
    y = x[..., :26].roll(1, 1) * x[..., 13:]
    network = EchoStateNetwork(39, 26, leak=0.7, bias_scale=0.2, ridge=1e-3)
    w_in, w_res, bias, _ = (each[0].double().numpy() for each in network.reservoir.buffers())

    def their_states(sequence):
        return reservoirpy.nodes.Reservoir(Win=w_in.T, W=w_res.T, bias=bias[0], lr=0.7).run(sequence.double().numpy())

    readout = reservoirpy.nodes.Ridge(1e-3).fit(
        np.vstack([their_states(each) for each in x]), y.flatten(0, 1).double().numpy()
    )
    ours = network.to(device).fit(x.to(device), y.to(device))(fresh[None].to(device))[0]
    assert np.abs(ours.cpu().numpy() - readout.run(their_states(fresh))).max() < 1e-4


@pytest.mark.parametrize("bidirectional", [False, True])
def test_batching_padding_and_chunks_change_nothing(device, bidirectional, monkeypatch):
    network = EchoStateNetwork(3, 2, 20, bidirectional=bidirectional, **RICH).double().to(device)
    lengths = torch.tensor([9, 1, 5, 12])
    x, y = (torch.randn(4, 12, size, dtype=torch.float64, device=device) for size in (3, 2))
    alone = [(x[i : i + 1, :n].clone(), y[i : i + 1, :n].clone()) for i, n in enumerate(lengths)]
    for pair in alone:
        network.partial_fit(*pair)
    expected = [network(inputs)[0] for inputs, _ in alone]

    for item, length in enumerate(lengths):
        x[item, length:] = y[item, length:] = torch.nan
    monkeypatch.setattr(echo_state_network, "_CPU_CHUNK" if device.type == "cpu" else "_GPU_CHUNK", 250)
    batched = network.fit(x, y, lengths)(x, lengths)
    assert_close(batched, torch.nn.utils.rnn.pad_sequence(expected, batch_first=True))


def test_a_sequence_goes_on_from_a_state_and_calls_leave_nothing_behind(device):
    reservoir, x = Reservoir(3, 20, **RICH).to(device), torch.randn(2, 30, 3, device=device)
    first = reservoir(x[:, :11])
    assert_close(torch.cat([first, reservoir(x[:, 11:], state=first[:, -1])], 1), reservoir(x))


def test_only_the_backward_half_sees_the_future():
    reservoir, x = Reservoir(3, 20, bidirectional=True), torch.randn(1, 6, 3)
    change = (reservoir(x) - reservoir(x.index_fill(1, torch.tensor(5), 9))).abs()[0, 3]
    assert change[:20].max() == 0 < change[20:].min()


def test_the_elm_has_no_memory():
    network, x = ExtremeLearningMachine(3, 2, 20), torch.randn(4, 9, 3)
    network.fit(x, torch.randn(4, 9, 2))
    assert_close(network(x.flip(1)), network(x).flip(1))


@pytest.mark.parametrize("settings", [{}, {"bidirectional": True, **RICH}])
def test_gradients_reach_the_input(device, settings):
    x = torch.randn(2, 5, 3, dtype=torch.float64, device=device, requires_grad=True)
    network = EchoStateNetwork(3, 2, 8, **settings).double().to(device).fit(x, x[..., :2].square())
    assert torch.autograd.gradcheck(lambda x: network(x, torch.tensor([5, 3])), x)


def test_a_seed_fixes_every_weight():
    def build(seed):
        return Reservoir(3, 10, bidirectional=True, generator=torch.Generator().manual_seed(seed), **RICH).state_dict()

    assert_close(build(0), build(0), rtol=0, atol=0)
    assert all((build(0)[name] != build(1)[name]).all() for name in ("input_weight", "recurrent_weight", "bias"))


def test_a_reloaded_network_predicts_the_same_and_goes_on_learning(device):
    x, y = torch.randn(6, 9, 3, device=device), torch.randn(6, 9, 2, device=device)
    original = EchoStateNetwork(3, 2, 10, bidirectional=True, forgetting=0.8, **RICH).to(device).fit(x[:3], y[:3])
    reloaded = EchoStateNetwork(**original.structure()).to(device)
    reloaded.load_state_dict({name: value.cpu() for name, value in original.state_dict().items()})
    assert_close(reloaded(x), original(x), rtol=0, atol=0)
    assert_close(reloaded.partial_fit(x[3:], y[3:])(x), original.partial_fit(x[3:], y[3:])(x), rtol=0, atol=0)


def test_a_member_of_an_ensemble_equals_the_same_network_alone(device):
    networks = [
        EchoStateNetwork(3, 2, 20, bidirectional=True, spectral_radius=radius, leak=leak, ridge=ridge)
        .double()
        .to(device)
        for radius, leak, ridge in ((0.5, 1.0, 1e-2), (0.9, 0.4, 1.0), (1.1, 0.8, 1e-4))
    ]
    x, y = (torch.randn(3, 5, 9, size, dtype=torch.float64, device=device) for size in (3, 2))
    lengths = torch.tensor([9, 4, 7, 9, 2])
    together = ensemble(networks).fit(x[0], y[0], lengths).partial_fit(x, y, lengths)
    for index, network in enumerate(networks):
        expected = network.fit(x[0], y[0], lengths).partial_fit(x[index], y[index], lengths)(x[1])
        assert_close(together(x[1])[index], expected)
        assert_close(ensemble_member(together, index)(x[1]), expected)
    with pytest.raises(InputError, match="agree in sizes"):
        ensemble([networks[0], EchoStateNetwork(3, 2, 20, bidirectional=True, washout=2)])


@pytest.mark.parametrize("intercept", [False, True])
def test_subtracted_folds_equal_refitted_folds(device, intercept):
    network = EchoStateNetwork(3, 2, 15, intercept=intercept, ridge=1e-3).double().to(device)
    x, y = (torch.randn(12, 9, size, dtype=torch.float64, device=device) for size in (3, 2))
    groups, ridges = torch.arange(12, device=device) % 4, torch.tensor([1e-3, 0.5], dtype=torch.float64)
    path, single = leave_one_out(network, x, y, groups, ridges), leave_one_out(network, x, y, groups)
    assert_close(single.weights[0], path.weights[0])
    for index, ridge in enumerate(ridges):
        network.readout.ridge.fill_(ridge)
        for fold in range(4):
            errors = (network.fit(x[groups != fold], y[groups != fold])(x) - y).square()
            assert_close(path.weights[index, fold], network.readout.weight)
            assert_close(path.held_out_errors[index, fold], errors[groups == fold].mean((0, 1)))
            assert_close(path.training_errors[index, fold], errors[groups != fold].mean((0, 1)))


@pytest.mark.parametrize(
    ("shape", "lengths", "message"),
    [
        ((5, 3), None, "batch, time, 3"),
        ((2, 5, 4), None, "batch, time, 3"),
        ((2, 5, 3), [5, 6], "lengths"),
        ((0, 5, 3), None, "empty"),
    ],
)
def test_bad_input_is_named(shape, lengths, message):
    with pytest.raises(InputError, match=message):
        EchoStateNetwork(3, 2, 5)(torch.zeros(shape), lengths)


def test_threads_share_a_fit_without_changing_it_or_torch_s_own_count(monkeypatch):
    network, x, y = EchoStateNetwork(3, 2, 20).double(), torch.randn(300, 9, 3).double(), torch.randn(300, 9, 2)
    z = torch.cat([network.reservoir(x), torch.ones(300, 9, 1), y], -1).flatten(0, 1)
    threads = torch.get_num_threads()
    assert_close(network.moments_of(x, y), z.T @ z)
    monkeypatch.setattr(echo_state_network, "_CPU_CHUNK", 250)
    assert_close(network.moments_of(x, y), z.T @ z)
    assert torch.get_num_threads() == threads


def test_streaming_in_pieces_equals_one_call_and_arrays_come_back_as_arrays():
    x = np.random.default_rng(0).normal(size=(2, 60, 3))
    network = EchoStateNetwork(3, 3, 20, **RICH).fit(x, np.roll(x, 1, 1))
    first, state = network.stream(x[:, :25])
    rest, _ = network.stream(x[:, 25:], state)
    assert isinstance(state, np.ndarray) and np.abs(np.hstack([first, rest]) - network(x)).max() < 1e-4


def test_learning_frame_by_frame_ends_at_the_one_shot_fit(device):
    x = torch.randn(1, 150, 2, dtype=torch.float64, device=device)
    online, state, y = EchoStateNetwork(2, 1, 40, ridge=0.01).double().to(device), None, x[..., :1].roll(1, 1).square()
    for frame, target in zip(x.split(1, 1), y.split(1, 1), strict=True):
        _, state = online.stream(frame, state, target)
    assert_close(online(x), online.fit(x, y)(x))


def test_the_defaults_predict_and_then_generate_mackey_glass():
    series = torch.from_numpy(reservoirpy.datasets.mackey_glass(2300, seed=0)).float()[None] * 2 - 1.8
    network = EchoStateNetwork(1, 1).fit(series[:, :2000], series[:, 1:2001], weights=(torch.arange(2000) > 99)[None])
    assert (network.generate(series[:, :2100], 200) - series[:, 2100:]).std() < 0.1 * series.std()


def test_the_automatic_ridge_is_tiny_for_clean_targets_and_large_for_noise():
    x = torch.randn(1, 150, 2)
    network = EchoStateNetwork(2, 1, 100)
    clean = network.reservoir(x).sum(-1, keepdim=True)
    ridges = [network.readout.ridge_for(network.moments_of(x, y)) for y in (clean, torch.randn(1, 150, 1))]
    assert ridges[0] < 1e-4 and ridges[1] > 1


def test_an_unfitted_network_says_what_to_use():
    with pytest.raises(InputError, match="`fit`.*`Reservoir`"):
        torch.nn.Sequential(torch.nn.Linear(2, 3), EchoStateNetwork(3, 2, 5))(torch.randn(1, 4, 2))


@pytest.mark.parametrize("kind", [EchoStateNetwork, ExtremeLearningMachine])
def test_autocast_changes_nothing(kind, device):
    x, network = torch.randn(3, 9, 2, device=device), kind(2, 2, 10).to(device)
    with torch.autocast(device.type, torch.bfloat16):
        inside = network.fit(x, x.square())(x)
    assert_close(inside, network.fit(x, x.square())(x))


def test_fitted_input_weights_find_a_few_useful_inputs_among_many():
    x = torch.randn(40, 100, 300) + 1
    y = (x[..., :1] - 1) + (x[..., :1] - 1) * (x[..., 1:2] - 1).roll(1, 1) / 2 + (x[..., 1:2] - 1)
    network = EchoStateNetwork(300, 1, 100, spectral_radius=0.6, input_scale=0.1)
    errors = [(network.fit(x[:30], y[:30])(x[30:]) - y[30:]).square().mean()]
    fit_input_weights(network, [Sequences(x[:30], y[:30], None, None)], torch.Generator().manual_seed(0))
    errors.append((network.partial_fit(x[:30], y[:30])(x[30:]) - y[30:]).square().mean())
    assert errors[1] < 0.3 * errors[0] and network.readout.frames == 3000
