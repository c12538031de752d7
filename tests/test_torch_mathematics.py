"""The fast routes against plain references."""

# ruff: noqa: E402

import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim
from torch.nn import functional

from longhold.expansions.trigger import Trigger
from longhold.torch import FixedExpansion, KalmanOptimizer, layers
from longhold.torch.caution import choose_caution
from longhold.torch.evidence import Evidence
from longhold.torch.fragility import LEAST_DOUBT, Fragility
from longhold.torch.patches import convolution_rows
from longhold.torch.spectra import Spectrum, sketched
from tests.torch_helpers import drift, perceptron, seeded, task, train, trained  # noqa: F401


def as_matrix(spectrum):
    factor, floor = spectrum
    return factor.mT @ factor + floor * torch.eye(factor.shape[2])


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("shape", "kernel", "geometry"),
    [
        ((2, 4, 9), (3,), {"stride": 2, "padding": 1}),
        ((4, 9), (2,), {"padding": "valid"}),
        ((2, 4, 6, 7), (2, 3), {"padding": "same", "dilation": (1, 2), "groups": 2}),
        ((2, 4, 9, 7), (3, 3), {"padding": (2, 0), "stride": (2, 1), "groups": 4}),
        ((2, 4, 4, 4, 4), (2, 1, 3), {"dilation": [1]}),
    ],
)
def test_patches_times_weights_are_the_convolution(shape, kernel, geometry):
    groups, images = geometry.get("groups", 1), torch.randn(shape)
    weight = torch.randn(8, 4 // groups, *kernel)
    expected = getattr(functional, f"conv{len(kernel)}d")(images, weight, **geometry)
    rows = convolution_rows(images, kernel, torch.Generator(), **geometry)
    found = (weight.view(groups, 8 // groups, -1) @ rows.mT).flatten(0, 1)
    expected = expected.movedim(-1 - len(kernel), 0).flatten(1)
    torch.testing.assert_close(found.sort().values, expected.sort().values, atol=1e-4, rtol=0)


def test_a_sketch_finds_the_leading_directions_and_keeps_the_trace():
    rows = torch.randn(2, 500, 300, dtype=torch.float64) / torch.arange(1, 301)
    matrices = rows.mT @ rows
    trace = float(rows.square().sum()) / 2
    estimate = as_matrix(Spectrum.from_sketch(sketched(matrices, 16), trace, 16))
    assert (estimate - matrices).norm() < 0.02 * matrices.norm()
    assert float(estimate.diagonal(dim1=1, dim2=2).sum()) / 2 == pytest.approx(trace)


@pytest.mark.parametrize("frozen", [None, "bias", "weight"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("is_sgd", [False, True])
def test_a_layer_step_is_the_formula_with_dense_inverses(frozen, dtype, is_sgd, monkeypatch):
    monkeypatch.setattr(layers, "STEP_RANK", 200)
    model = nn.Linear(150, 130, dtype=dtype)
    sgd = optim.SGD(model.parameters(), 0.125)
    adaptive_twin = optim.Adagrad(model.parameters(), 0.125e6, initial_accumulator_value=1e12)
    optimizer = KalmanOptimizer(model, sgd if is_sgd else adaptive_twin, stiffness=7, rank=200)
    information, units = 0, []
    for scale in (1, 3):
        x = scale * (torch.randn(400, 150, dtype=dtype) + 0.3)
        optimizer.consolidate([(x, model(x).detach())])
        rows = functional.pad(x, (0, 1), value=1).double()
        units.append(x.var(0, correction=0).mean())
        information += rows.T @ rows / len(x) / units[-1]

    def joined(weight, bias):
        return torch.column_stack([weight, bias]).detach().double()

    anchor = joined(model.weight, model.bias)
    for weight in model.parameters():
        weight.data += torch.randn_like(weight)
        weight.grad = torch.randn_like(weight)
    columns = {None: slice(None), "bias": slice(-1), "weight": slice(-1, None)}[frozen]
    before, gradient = joined(model.weight, model.bias), joined(model.weight.grad, model.bias.grad)
    if frozen:
        getattr(model, frozen).grad = None
    with torch.autocast("cpu"):  # which must not lower its precision
        optimizer.step()

    H = information[columns, columns]
    sensitivity = sum(units) / 2 / 130  # of a mean over 130 outputs
    caution = choose_caution(7, fragility=1, is_readout_moving=frozen != "weight")
    steered = (
        gradient[:, columns] + caution.stiffness * sensitivity * (before - anchor)[:, columns] @ H
    )
    steered = steered @ torch.linalg.inv(torch.eye(len(H)) + H / caution.gradient_noise)
    if is_sgd:
        steered /= max(1, 0.125 * caution.stiffness * sensitivity * caution.gradient_noise)
    else:
        steered = steered @ torch.linalg.inv(torch.eye(len(H)) + H / caution.step_noise)
    before[:, columns] -= 0.125 * steered
    torch.testing.assert_close(joined(model.weight, model.bias), before, atol=1e-4, rtol=0)


@pytest.mark.parametrize("is_contiguous", [True, False])  # which decides the route
def test_diagonal_steps_are_the_paper_s(is_contiguous):
    model = perceptron()
    if not is_contiguous:
        model[0].weight.data = model[0].weight.data.T.contiguous().T
    _, optimizer, _ = trained("diagonal", model, lambda w: optim.SGD(w, 0.1), threshold=0.03)
    memory = optimizer.state_dict()["kalman"]["memory"]["diagonals"]["0.weight"]
    is_long_term, P = memory["importance"] > 0.03, memory["uncertainty"]
    assert 0.1 < is_long_term.float().mean() < 0.99
    expected = model[0].weight.detach().clone()
    for batch in task(1):
        train(model, optimizer, [batch], 1)
        gradient = model[0].weight.grad
        K = torch.where(is_long_term, P / (P + gradient.abs() + 1e-8), 1)
        expected, P = expected - K * 0.1 * gradient, (1 - K) * P
    torch.testing.assert_close(model[0].weight, expected)


@pytest.mark.parametrize("batch_size", [4, 64])
def test_the_fisher_information_is_that_of_single_samples(batch_size, monkeypatch):
    monkeypatch.setattr("longhold.torch.evidence.FISHER_PASSES", 256)
    model, _, batches = trained(model=perceptron(8))
    x, y = (torch.cat(parts)[:64] for parts in zip(*batches, strict=True))
    y, weight, expected = (y + 1) % 3, model[0].weight, 0  # wrong labels must not matter
    for row in model(x).log_softmax(1):
        for log_chance in row:
            [gradient] = torch.autograd.grad(log_chance, weight, retain_graph=True)
            expected += log_chance.exp().detach() * gradient.square()

    evidence = Evidence([weight], {}, rank=None)
    loader = list(zip(x.split(batch_size), y.split(batch_size), strict=True))
    evidence.gather(model, loader, lambda batch: nn.CrossEntropyLoss()(model(batch[0]), batch[1]))
    assert (evidence.diagonals[weight].fisher - expected).norm() < 0.2 * expected.norm()


@pytest.mark.parametrize(("scale", "offset"), [(0.01, 0), (100, 0), (1, 10)])
def test_the_inputs_units_do_not_matter(scale, offset):
    first, second = ([(scale * x + offset, y) for x, y in task(number)] for number in (0, 1))
    model = nn.Linear(24, 3, bias=False)
    model.weight.data /= scale
    _, optimizer, _ = trained(
        model=model, inner=lambda weights: optim.Adam(weights, 0.05 / scale), batches=first
    )
    assert drift(model, first, lambda: train(model, optimizer, second)) < 0.05


def test_a_loss_written_by_hand_protects_as_well():
    model, _, first = trained()
    twin, drifts = copy.deepcopy(model), []
    by_hand = lambda batch: -model(batch[0]).log_softmax(1)[range(32), batch[1]].mean()  # noqa: E731
    for each, loss in ((model, by_hand), (twin, None)):
        optimizer = KalmanOptimizer(each, optim.Adam(each.parameters(), 0.01))
        optimizer.consolidate(first, loss)
        drifts.append(drift(each, first, lambda m=each, o=optimizer: train(m, o, task(1))))
    assert drifts[0] == pytest.approx(drifts[1], rel=0.05)
    assert max(drifts) < 0.2


@pytest.mark.parametrize(
    ("logits", "loss", "expected"),
    [
        (50 * torch.eye(4), functional.cross_entropy, LEAST_DOUBT),
        (1e-3 * torch.eye(4), functional.cross_entropy, 3 / 4),
        (50 * torch.eye(4)[:1], functional.cross_entropy, (LEAST_DOUBT + 3) / 4),
        (50 * torch.eye(4), functional.multi_margin_loss, 1),
    ],
)
def test_fragility_is_doubt_and_absent_classes_count_in_full(logits, loss, expected):
    model = nn.Linear(4, 4, bias=False)
    nn.init.eye_(model.weight)
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()))
    optimizer.consolidate(logits.split(1), lambda x: loss(model(x), x.argmax(1)))
    fragility = Fragility(**optimizer.state_dict()["kalman"]["memory"]["fragility"])
    assert fragility.value == pytest.approx(expected, 1e-3)


def test_absent_classes_count_for_less_with_each_task():
    three = Fragility(0.1, 0.5, 1).plus(Fragility(0.2, 0.3, 1)).plus(Fragility(0.05, 0.6, 1))
    assert three.value == pytest.approx(0.2 + 0.8 * 0.6 / 3)


def test_the_expansion_is_the_numpy_trigger():
    settings = {"n_top": 7, "n_bottom": 2, "top_value": 0.25, "bottom_value": -2.0, "n_links": 5}
    trigger = Trigger.draw(20, 150, rng=np.random.default_rng(3), **settings)
    layer, hidden = FixedExpansion(20, 150, seed=3, **settings), torch.randn(5, 8, 20)
    code = layer(hidden.requires_grad_())
    expected = trigger.encode(hidden.detach().flatten(0, 1).numpy())
    np.testing.assert_array_equal(code.detach().flatten(0, 1), expected)

    pulls = torch.randn_like(code)
    code.backward(pulls)
    passed_back = (pulls.flatten(0, 1).numpy() * (expected != 0)) @ trigger.weights.T
    np.testing.assert_allclose(hidden.grad.flatten(0, 1), passed_back, atol=1e-5)


def test_the_expansion_is_saved_but_not_trained_and_survives_ties():
    layer, other = FixedExpansion(16, 64), FixedExpansion(16, 64)
    assert not list(layer.parameters())
    assert not torch.equal(layer.weight, other.weight)
    other.load_state_dict(layer.state_dict())
    assert torch.equal(layer.weight, other.weight)
    assert layer(torch.zeros(16)).count_nonzero() == 5
    with pytest.raises(ValueError, match="cannot be triggered"):
        FixedExpansion(16, 4)


def test_a_network_learns_through_the_expansion():
    model = nn.Sequential(nn.Linear(24, 32), nn.Tanh(), FixedExpansion(32, 128, n_top=16))
    model.append(nn.Linear(128, 3))
    start = model[0].weight.detach().clone()
    _, _, batches = trained(model=model)
    assert not torch.equal(model[0].weight, start)
    assert all((model(x).argmax(1) == y).float().mean() > 0.85 for x, y in batches)
