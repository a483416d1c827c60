import pytest
import torch
from torch.testing import assert_close

from vocallearn.nn import FuzzyNetwork, Growth, RidgeReadout


def surface(x):
    return torch.sin(2 * x[..., :1]) * x[..., 1:] + x[..., :1].square()


def grown(device="cpu", **growth):
    x = (torch.rand(30, 40, 2, generator=torch.Generator().manual_seed(1)) * 4 - 2).to(device)
    network = FuzzyNetwork(2, 1, growth=Growth(samples=600, **{"error_max": 0.3, "error_min": 0.05} | growth)).to(
        device
    )
    return network.fit(x, surface(x), generator=torch.Generator().manual_seed(0)), x


def test_it_grows_rules_and_beats_a_linear_fit_on_fresh_points(device):
    network, x = grown(device)
    fresh = torch.rand(10, 40, 2, device=device) * 4 - 2
    linear = RidgeReadout(2, 1).to(device).fit(x, surface(x))
    errors = [(model(fresh) - surface(fresh)).square().mean().sqrt() for model in (network, linear)]
    assert network.rules > 3
    assert errors[0] < 0.35 * errors[1]


def test_pruning_removes_rules_and_a_cap_holds():
    unpruned, pruned = (grown(significance=significance)[0] for significance in (0, 0.03))
    assert 1 <= pruned.rules < unpruned.rules
    assert grown(max_rules=3, significance=0)[0].rules == 3


def test_firing_follows_the_equation():
    network, x = grown()
    psi, scaled = torch.zeros(network.rules), (x[0] - network.mean) / network.deviation
    for frame, actual in zip(scaled, network.firing(x[:1])[0], strict=True):
        memberships = torch.exp(-((frame - network.centres) / network.widths).double().square())
        strength = memberships.prod(1) ** (6 / 2) * torch.sigmoid(psi)
        psi = (strength / strength.sum()).float()
        assert_close(actual, psi, atol=1e-4, rtol=0)


def test_padding_changes_nothing_and_gradients_flow(device):
    network, x = grown(device)
    padded = x[:2].index_fill(1, torch.arange(25, 40, device=device), torch.nan)
    assert_close(network(padded, torch.tensor([25, 10]))[1, :10], network(x[1:2, :10])[0], atol=1e-4, rtol=0)
    assert torch.autograd.gradcheck(network.double(), x[:1, :4].double().requires_grad_())


def test_a_grown_network_reloads_goes_on_learning_and_prints_its_rules(device):
    network, x = grown()
    reloaded = FuzzyNetwork(2, 1).to(device)
    reloaded.load_state_dict(network.state_dict())
    assert_close(reloaded(x.to(device)).cpu(), network(x), atol=1e-4, rtol=0)
    more = x.to(device), -surface(x).to(device)
    assert_close(reloaded.partial_fit(*more)(more[0]).cpu(), network.partial_fit(x, -surface(x))(x), atol=1e-3, rtol=0)
    text = reloaded.describe(["jaw", "lip"], ["force"])
    assert text.count("Rule ") == text.count("then force = ") == network.rules
    assert "jaw is" in text


def test_one_rule_prints_the_linear_law():
    x = torch.randn(5, 100, 1) * 3 + 7
    network = FuzzyNetwork(1, 1, ridge=1e-9, growth=Growth(max_rules=1)).fit(x, 2 * x + 1)
    words = network.describe().split()
    assert float(words[words.index("=") + 1]) == pytest.approx(2 * float(words[words.index("is") + 1]) + 1, rel=0.01)
    assert words[-2:] == ["+2", "Δx0"]


def test_float64_and_empty_input_are_taken():
    network, x = grown()
    assert_close(network(x.double()).float(), network(x))
    assert network(x[:, :0]).shape == (30, 0, 1)
    assert (
        FuzzyNetwork(2, 1, growth=Growth(samples=50)).fit(x.double(), 2 * x[..., :1].double())(x) - 2 * x[..., :1]
    ).std() < 0.01
