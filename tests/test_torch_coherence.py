"""The pull finds its own strength, however a model's units act together."""

# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim
from torch.nn.functional import mse_loss

from longhold.torch import KalmanOptimizer, coherence
from longhold.torch.diagonal import DiagonalMemory
from longhold.torch.layers import LayerMemory
from tests.torch_helpers import drift, seeded, task, train, trained  # noqa: F401


def sensitivity_among_copies(n_copies, arrange=lambda batches: batches, is_frozen=False):
    """Of one hidden unit, where the prediction is the mean of that many equal ones."""
    torch.manual_seed(0)
    batches = [(x, x[:, :1]) for x in torch.randn(32, 64, 48)]
    model = nn.Sequential(nn.Linear(48, n_copies, bias=False), nn.Linear(n_copies, 1))
    nn.init.ones_(model[0].weight).requires_grad_(not is_frozen)
    nn.init.constant_(model[1].weight, 1 / n_copies)
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()))
    optimizer.consolidate(arrange(batches), lambda batch: mse_loss(model(batch[0]), batch[1]))
    layers = optimizer.state_dict()["kalman"]["memory"]["layers"]
    return float(layers["0.weight"]["sensitivity"][0])


def as_one_batch(batches):
    return [tuple(map(torch.cat, zip(*batches, strict=True)))]


@pytest.mark.parametrize("n_copies", [10, 300])
@pytest.mark.parametrize("is_frozen", [False, True])
@pytest.mark.parametrize("arrange", [list, iter, as_one_batch, lambda b: iter(as_one_batch(b))])
def test_copies_of_a_unit_together_cost_what_one_would(n_copies, arrange, is_frozen):
    """Moving them all by `d` moves the prediction by `d`. One by one, it would be `d / n` each."""
    assert 0.5 < n_copies * sensitivity_among_copies(n_copies, arrange, is_frozen) < 2


def test_some_rows_stand_for_a_large_matrix(monkeypatch):
    whole = sensitivity_among_copies(300)
    monkeypatch.setattr(coherence, "MOST_ENTRIES", 30 * 48)
    assert sensitivity_among_copies(300) == pytest.approx(whole, rel=0.01)


def test_a_layer_s_charge_is_the_dense_formula():
    factor, sensitivity, gradients = torch.randn(2, 3, 8), torch.rand(6), torch.randn(5, 6, 2, 4)
    changes, charge = LayerMemory(factor, 0.3, sensitivity, 1, False).yielding(gradients, 1)

    H = (factor.mT @ factor + 0.3 * torch.eye(8)).repeat_interleave(3, 0)  # for each output
    softness = 1 / (sensitivity + coherence.DAMPING * sensitivity.mean())
    gain = torch.linalg.inv(torch.eye(8) + H)
    expected = torch.einsum("o,poi,oij->poj", softness, gradients.flatten(2), gain)
    torch.testing.assert_close(changes.flatten(2), expected, atol=1e-4, rtol=1e-4)
    damage = torch.einsum("o,poi,oij,poj->", sensitivity, expected, H, expected)
    assert charge == pytest.approx(float(damage), rel=1e-4)


@pytest.mark.parametrize("n_copies", [10, 300])
def test_copies_of_a_diagonal_weight_are_as_coherent_as_their_number(n_copies):
    weights, probes = torch.zeros(n_copies), coherence.Probes()
    for gradient in torch.tensor([0.5, -0.5]).repeat(coherence.N_PROBES // 2):
        probes.add([(weights, gradient.expand(n_copies))], share=1)
    memory = DiagonalMemory(weights, weights, torch.full_like(weights, 0.25))
    damages = probes.damages({"w": memory}, {"w": weights})
    assert coherence.coherences(["w"], [damages]) == pytest.approx({"w": n_copies}, rel=1e-4)


def test_processes_pool_their_damages_and_no_parameter_falls_below_the_whole():
    Damage = coherence.Damage
    reports = [{"a": Damage(30, 1), "b": Damage(-2, 2)}, {"a": Damage(12, 1)}]
    assert coherence.coherences("abc", reports) == {"a": 21, "b": 10, "c": 10}
    assert coherence.coherences("a", [{"a": Damage(0, 0)}]) == {"a": 1}


def test_a_transformer_keeps_its_classes_while_its_head_learns_others():
    layer = nn.TransformerEncoderLayer(64, 4, 256, dropout=0, batch_first=True, norm_first=True)
    tokens = [nn.Linear(24, 4 * 64), nn.Unflatten(1, (4, 64))]
    model = nn.Sequential(*tokens, layer, nn.Flatten(), nn.Linear(4 * 64, 6))
    _, optimizer, first = trained(model=model, inner=lambda weights: optim.Adam(weights, 3e-3))
    second = [(x + old / 2, y + 3) for (x, y), (old, _) in zip(task(1), first[::-1], strict=True)]
    assert drift(model, first, lambda: train(model, optimizer, second, 20)) < 0.2


def test_a_convolution_is_held_though_instance_norm_hides_a_shift_of_its_whole_output():
    def sensitivities(norm):
        torch.manual_seed(0)
        body = [nn.Unflatten(1, (2, 12)), nn.Conv1d(2, 8, 3), norm, nn.ReLU(), nn.Flatten()]
        model = nn.Sequential(*body, nn.Linear(80, 16), nn.ReLU(), nn.Linear(16, 3))
        layers = trained(model=model)[1].state_dict()["kalman"]["memory"]["layers"]
        return torch.stack([layers[f"{n}.weight"]["sensitivity"].mean() for n in (1, 5)])

    ratios = sensitivities(nn.InstanceNorm1d(8)) / sensitivities(nn.GroupNorm(1, 8))
    assert ((ratios > 0.1) & (ratios < 10)).all(), ratios


def test_words_not_yet_seen_are_not_pulled_under_a_moving_readout():
    model = nn.Sequential(nn.EmbeddingBag(8, 16), nn.Linear(16, 3))
    words = torch.randint(4, (32, 2))
    _, optimizer, _ = trained(model=model, batches=[(words, words[:, 0] % 3)])
    for weight in model.parameters():
        weight.data += 1
        weight.grad = torch.zeros_like(weight)
    optimizer.step()
    assert model[0].weight.grad[:4].all()
    assert not model[0].weight.grad[4:].any()
