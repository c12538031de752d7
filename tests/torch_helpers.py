"""Small tasks and models for the tests of `longhold.torch`."""

# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")

from torch import nn
from torch.nn.functional import cross_entropy

from longhold.torch import KalmanOptimizer


@pytest.fixture(autouse=True)
def seeded():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(params=["layer", "diagonal"])
def covariance(request):
    return request.param


def perceptron(width=64):
    return nn.Sequential(nn.Linear(24, width), nn.ReLU(), nn.Linear(width, 3))


def task(number, device="cpu"):
    """Four batches of three classes, in a subspace of the inputs that is the task's own."""
    generator = torch.Generator().manual_seed(number)
    causes = torch.randn(4, 32, 5, generator=generator)
    inputs = causes @ torch.randn(5, 24, generator=generator) / 2
    return list(zip(inputs.to(device), causes[..., :3].argmax(-1).to(device), strict=True))


def train(model, optimizer, batches, n_epochs=10):
    for x, y in batches * n_epochs:
        optimizer.zero_grad()
        cross_entropy(model(x), y).backward()
        optimizer.step()


def trained(covariance="layer", model=None, inner=None, batches=None, **settings):
    """A model, its optimiser, and the task that they have consolidated."""
    model, batches = model or perceptron(), batches or task(0)
    inner = inner(model.parameters()) if inner else torch.optim.Adam(model.parameters(), 0.01)
    optimizer = KalmanOptimizer(model, inner, covariance, **settings)
    train(model, optimizer, batches)
    optimizer.consolidate(batches)
    return model, optimizer, batches


def drift(model, batches, change):
    """How far `change()` moves the outputs that the model has now, relative to their size."""

    @torch.no_grad()
    def outputs():
        model.eval()
        result = torch.cat([model(x) for x, _ in batches]).float()
        model.train()
        return result

    before = outputs()
    change()
    return float((outputs()[:, : before.shape[1]] - before).norm() / before.norm())


def same(a, b):
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return torch.equal(a, b) if isinstance(a, torch.Tensor) else a == b
