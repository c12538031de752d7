"""The optimiser as PyTorch's users know one: groups, closures, schedulers, states and errors."""

# ruff: noqa: E402, F811

import copy
import io
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim
from torch.nn.functional import cross_entropy

from longhold.torch import KalmanOptimizer
from tests.torch_helpers import (  # noqa: F401
    covariance,
    drift,
    perceptron,
    same,
    seeded,
    task,
    train,
    trained,
)

INNER = {
    "sgd": lambda weights: optim.SGD(weights, 0.05, momentum=0.9),
    "adam": lambda weights: optim.Adam(weights, 0.01),
    "adamw": lambda weights: optim.AdamW(weights, 0.01),
    "fused": lambda weights: optim.AdamW(weights, 0.01, fused=True),
    "rmsprop": lambda weights: optim.RMSprop(weights, 0.003),
    "adagrad": lambda weights: optim.Adagrad(weights, 0.05),
}


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def test_until_a_task_is_consolidated_the_steps_are_the_inner_ones(covariance):
    model, batches = perceptron(), task(0)
    twin = copy.deepcopy(model)
    train(model, KalmanOptimizer(model, optim.AdamW(model.parameters()), covariance), batches)
    train(twin, optim.AdamW(twin.parameters()), batches)
    assert same(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("inner", INNER)
def test_a_second_task_is_learned_and_the_first_is_kept(inner):
    model, optimizer, first = trained(inner=INNER[inner])
    twin, second = copy.deepcopy(model), task(1)
    kept = drift(model, first, lambda: train(model, optimizer, second, 30))
    lost = drift(twin, first, lambda: train(twin, INNER[inner](twin.parameters()), second, 30))
    assert kept < 0.3 * lost
    assert sum((model(x).argmax(1) == y).float().mean() for x, y in second) > 0.9 * len(second)


@pytest.mark.parametrize("inner", [optim.SGD, optim.Adam, optim.AdamW])
def test_weight_decay_does_not_wear_a_task_away(inner, covariance):
    model, optimizer, first = trained(covariance)
    optimizer.optimizer = inner(model.parameters(), 0.01, weight_decay=1.0)

    def decay():
        for _ in range(100):
            for weight in model.parameters():
                weight.grad = torch.zeros_like(weight)
            optimizer.step()

    assert drift(model, first, decay) < 1e-5


def test_the_pull_does_not_make_a_stable_sgd_diverge():
    model = nn.Linear(10, 1)
    optimizer = KalmanOptimizer(model, optim.SGD(model.parameters(), 0.3))
    for x in torch.randn(6, 64, 10):
        for _ in range(50):
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(model(x), x[:, :1] + 0.1 * x[:, 1:2].square())
            loss.backward()
            optimizer.step()
        optimizer.consolidate([(x, x[:, 0])])
        assert loss < 0.1


def test_a_closure_gives_the_same_steps_and_its_loss(covariance):
    model, optimizer, _ = trained(covariance)
    twin, twin_optimizer = copy.deepcopy((model, optimizer))
    batches, losses = task(1), []
    train(twin, twin_optimizer, batches, 1)
    for x, y in batches:

        def closure(x=x, y=y):
            optimizer.zero_grad()
            losses.append(cross_entropy(model(x), y))
            losses[-1].backward()
            return losses[-1]

        assert optimizer.step(closure) is losses[-1]
    assert len(losses) == len(batches)
    assert same(model.state_dict(), twin.state_dict())


def test_lbfgs_works_inside():
    model, optimizer, first = trained()
    optimizer.optimizer = optim.LBFGS(model.parameters(), 0.5, max_iter=5)
    x, y = task(1)[0]

    def closure():
        optimizer.zero_grad()
        loss = cross_entropy(model(x), y)
        loss.backward()
        return loss

    start = closure()
    assert drift(model, first, lambda: [optimizer.step(closure) for _ in range(5)]) < 0.1
    assert closure() < 0.5 * start


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_on_inner", [False, True])
def test_schedulers_reach_every_group_even_after_loading(is_on_inner):
    model = perceptron()
    groups = [{"params": model[0].parameters(), "lr": 0.4}, {"params": model[2].parameters()}]
    inner = optim.SGD(groups, 0.2)
    optimizer = KalmanOptimizer(model, inner)
    scheduler = optim.lr_scheduler.ExponentialLR(inner if is_on_inner else optimizer, 0.5)
    optimizer.load_state_dict(optimizer.state_dict())
    train(model, optimizer, task(0), 1)
    scheduler.step()
    assert [group["lr"] for group in inner.param_groups] == [0.2, 0.1]
    assert optimizer.param_groups is inner.param_groups


def test_hooks_are_called():
    model, optimizer, batches = trained()
    calls = []
    for kind in ("step_pre", "state_dict_pre", "state_dict_post", "load_state_dict_post"):
        getattr(optimizer, f"register_{kind}_hook")(lambda *_, kind=kind: calls.append(kind))
    train(model, optimizer, batches[:1], 1)
    optimizer.load_state_dict(optimizer.state_dict())
    assert calls == ["step_pre", "state_dict_pre", "state_dict_post", "load_state_dict_post"]


def test_a_saved_state_resumes_to_the_same_result(covariance):
    def make():
        return nn.Sequential(nn.Linear(24, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 3))

    model, optimizer, _ = trained(covariance, make(), stiffness=2, rank=20, threshold=0.01)
    second, third = task(1), task(2)
    train(model, optimizer, second, 2)
    twin = make()
    twin_optimizer = KalmanOptimizer(twin, optim.Adam(twin.parameters()), covariance)
    twin_optimizer.load_state_dict(through_a_file(optimizer.state_dict()))
    twin.load_state_dict(model.state_dict())
    for each, its_optimizer in ((model, optimizer), (twin, twin_optimizer)):
        train(each, its_optimizer, second, 2)
        its_optimizer.consolidate(second)
        train(each, its_optimizer, third, 2)
    assert same(model.state_dict(), twin.state_dict())
    assert same(optimizer.state_dict(), twin_optimizer.state_dict())


def test_the_state_does_not_grow_with_the_tasks(covariance):
    model, optimizer, _ = trained(covariance)
    sizes = set()
    for number in (1, 2, 0, 1):
        file = io.BytesIO()
        torch.save(optimizer.state_dict(), file)
        sizes.add(file.tell())
        train(model, optimizer, task(number), 1)
        optimizer.consolidate(task(number))
    assert len(sizes) == 1


def test_consolidating_leaves_no_trace_on_the_model(covariance):
    model = nn.Sequential(nn.Linear(24, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))
    model[2].eval()
    model[0].bias.requires_grad_(False)
    optimizer, batches = KalmanOptimizer(model, optim.Adam(model.parameters()), covariance), task(0)
    cross_entropy(model(batches[0][0]), batches[0][1]).backward()
    model[3].bias.grad = None

    def everything():
        weights = [(weight.grad, weight.requires_grad) for weight in model.parameters()]
        modes = [module.training for module in model.modules()]
        return copy.deepcopy([model.state_dict(), weights, modes, torch.get_rng_state()])

    before = everything()
    with torch.no_grad():
        optimizer.consolidate(iter(batches))
    assert same(everything(), before)


NAN = (torch.full((4, 24), torch.nan), torch.zeros(4, dtype=torch.long))


@pytest.mark.parametrize(
    ("batches", "loss", "message"),
    [
        ([], None, "loader is empty"),
        ([(NAN[0][:0], NAN[1][:0])], None, "loader is empty"),
        ([(torch.ones(4, 24), NAN[1]), NAN], None, "loss of batch 1 is not finite"),
        ([NAN[0]], None, "must be a pair"),
        ([(NAN[0], torch.zeros(5))], None, "do not fit"),
        ([NAN], lambda model: 1.0, "must be a tensor"),
        ([NAN], lambda model: (0 * model[0].bias).sqrt().sum(), "'0.bias' are not finite"),
    ],
)
@pytest.mark.filterwarnings("ignore:consolidate found no predictions")
def test_bad_data_is_refused_and_the_protection_survives(batches, loss, message, covariance):
    model, optimizer, _ = trained(covariance)
    before = copy.deepcopy(optimizer.state_dict())
    with pytest.raises(ValueError, match=message):
        optimizer.consolidate(batches, loss and (lambda batch: loss(model)))
    assert same(optimizer.state_dict(), before)
    assert model.training


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_gradient_that_is_not_finite_changes_nothing(value, covariance):
    model, optimizer, _ = trained(covariance)
    before = copy.deepcopy([model.state_dict(), optimizer.state_dict()])
    model[2].weight.grad[0, 0] = value
    with pytest.raises(ValueError, match=r"'2\.weight' is not finite"):
        optimizer.step()
    assert same([model.state_dict(), optimizer.state_dict()], before)


@pytest.mark.parametrize(
    ("make_state", "message"),
    [
        (lambda: trained(model=perceptron(7))[1], r"another model: '0\.weight' has the shape"),
        (lambda: trained(model=nn.Linear(24, 3))[1], "another model: this one has no 'weight'"),
        (lambda: trained("diagonal")[1], "covariance is 'diagonal'"),
        (lambda: trained(inner=INNER["sgd"])[1], "inner optimizer is 'SGD'"),
        (lambda: trained(inner=lambda weights: optim.Adam([*weights][::-1]))[1], "groups differ"),
        (lambda: trained()[1].optimizer, "not the state of a KalmanOptimizer"),
    ],
)
def test_a_foreign_state_is_refused(make_state, message):
    _, optimizer, _ = trained()
    before = copy.deepcopy(optimizer.state_dict())
    with pytest.raises(ValueError, match=message):
        optimizer.load_state_dict(make_state().state_dict())
    assert same(optimizer.state_dict(), before)


@pytest.mark.parametrize(
    "setting", [{"covariance": "full"}, {"stiffness": -1}, {"rank": 0}, {"threshold": 1}]
)
def test_a_bad_setting_is_named(setting):
    model = perceptron()
    with pytest.raises(ValueError, match=next(iter(setting))):
        KalmanOptimizer(model, optim.Adam(model.parameters()), **setting)


def test_a_loss_that_shows_no_predictions_is_warned_about():
    model, optimizer, batches = trained()
    with pytest.warns(UserWarning, match="no predictions"):
        optimizer.consolidate(batches, lambda batch: model[0](batch[0]).square().mean())


def test_an_optimiser_of_another_model_is_refused():
    with pytest.raises(ValueError, match="none of the model's parameters"):
        KalmanOptimizer(perceptron(), optim.Adam(perceptron().parameters()))


def test_without_torch_the_import_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; import longhold.torch"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[torch]"' in result.stderr


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_sgd_settles_where_the_pull_balances_the_loss_whatever_its_step_size(momentum):
    x, distances = torch.randn(256, 4), []
    for rate in (0.002, 0.2):
        model = nn.Linear(4, 1, bias=False)
        nn.init.zeros_(model.weight)
        inner = optim.SGD(model.parameters(), rate, momentum)
        optimizer = KalmanOptimizer(model, inner, stiffness=100)
        optimizer.consolidate([(x, model(x).detach())])
        for _ in range(300):
            model.weight.grad = torch.ones_like(model.weight)
            optimizer.step()
        distances.append(model.weight.detach())
    balance = -torch.linalg.solve(200 * x.T @ x / len(x), torch.ones(4))
    for distance in distances:
        torch.testing.assert_close(distance[0], balance, rtol=0.01, atol=0)


def test_momentum_does_not_throw_a_weight_when_a_schedule_starts_again():
    model, x = nn.Linear(4, 1, bias=False), torch.randn(256, 4)
    nn.init.zeros_(model.weight)
    optimizer = KalmanOptimizer(model, optim.SGD(model.parameters(), 0.1, 0.9), stiffness=1e4)
    optimizer.consolidate([(x, model(x).detach())])
    balance = torch.linalg.solve(2e4 * x.T @ x / len(x), torch.ones(4)).norm()
    for rate in [1e-7] * 30 + [0.1] * 30:
        optimizer.param_groups[0]["lr"] = rate
        model.weight.grad = torch.ones_like(model.weight)
        optimizer.step()
        assert model.weight.norm() < 3 * balance
