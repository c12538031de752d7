"""The pull has the scale of the loss, however that is written."""

# ruff: noqa: E402

import pytest

torch = pytest.importorskip("torch")

from torch import nn, optim
from torch.nn import functional as F

from longhold.torch import KalmanOptimizer
from tests.torch_helpers import seeded  # noqa: F401

N_ROWS, N_CLASSES = 256, 8


def one_hot(labels):
    return F.one_hot(labels, N_CLASSES).float()


def pull_in(optimizer, name):
    """On a unit's weights, summed over the tasks."""
    memory = optimizer._memory
    layer = memory.layers[name]
    return memory.fragility.value * layer.n_tasks * float(layer.sensitivity.mean())


def fitted(scale=1):
    """A layer, its inputs, and its own answers as their labels."""
    torch.manual_seed(0)
    model, x = nn.Linear(6, N_CLASSES, bias=False), torch.randn(N_ROWS, 6)
    model.weight.data = 4 * scale * F.normalize(torch.randn(N_CLASSES, 6))
    return model, x, model(x).argmax(1)


def pull(loss, scale=1):
    model, x, labels = fitted(scale)
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()))
    optimizer.consolidate([x], lambda x: loss(model(x), labels))
    return pull_in(optimizer, "weight")


def first_quarter(labels):
    return labels.masked_fill(torch.arange(N_ROWS) >= N_ROWS // 4, -100)


def in_place(z, y):
    loss = F.cross_entropy(z, y)
    loss *= 3
    return loss


CROSS_ENTROPIES = {
    "nll": (1, lambda z, y: nn.NLLLoss()(nn.LogSoftmax(1)(z), y)),
    "kl": (1, lambda z, y: F.kl_div(z.log_softmax(1), one_hot(y), reduction="batchmean")),
    "kl of tokens": (
        N_ROWS,
        lambda z, y: F.kl_div(z[None].log_softmax(-1), one_hot(y)[None], reduction="sum"),
    ),
    "by hand": (1, lambda z, y: -z.log_softmax(1)[range(N_ROWS), y].mean()),
    "of log_softmax": (1, lambda z, y: F.cross_entropy(z.log_softmax(1), y)),
    "probabilities": (1, lambda z, y: F.cross_entropy(z, one_hot(y))),
    "unreduced": (1, lambda z, y: F.cross_entropy(z, y, reduction="none").mean()),
    "sum": (N_ROWS, lambda z, y: F.cross_entropy(z, y, reduction="sum")),
    "scaled": (0.01, lambda z, y: F.cross_entropy(z, y) / 100),
    "scaled in place": (3, in_place),
    "padded": (1, lambda z, y: F.cross_entropy(z, first_quarter(y))),
    "padded nll": (1, lambda z, y: F.nll_loss(z.log_softmax(1), first_quarter(y))),
    "beside a logged loss": (1, lambda z, y: [F.l1_loss(z, one_hot(y)), F.cross_entropy(z, y)][1]),
    "beside a term of 0": (1, lambda z, y: F.cross_entropy(z, y) + 0 * F.l1_loss(z, one_hot(y))),
}


@pytest.mark.parametrize("name", CROSS_ENTROPIES)
def test_a_multiple_of_cross_entropy_gets_that_multiple_of_its_pull(name):
    multiple, loss = CROSS_ENTROPIES[name]
    assert pull(loss) == pytest.approx(multiple * pull(F.cross_entropy), rel=0.2)


@pytest.mark.parametrize(
    ("multiple", "loss"),
    [
        (N_ROWS * N_CLASSES, lambda z, y: F.mse_loss(z, one_hot(y), reduction="sum")),
        (N_CLASSES / 2, lambda z, y: (z - one_hot(y)).square().sum(1).mean() / 2),
        (0.5, lambda z, y: F.huber_loss(z, z.detach() + 0.1)),
        (1 / 8, lambda z, y: F.gaussian_nll_loss(z, one_hot(y), torch.full_like(z, 4))),
        (1, lambda z, y: F.l1_loss(z, z.detach())),  # which has no slope to go by
    ],
)
def test_a_regression_s_pull_is_its_curvature(multiple, loss):
    squared = pull(lambda z, y: F.mse_loss(z, one_hot(y)))
    assert pull(loss) == pytest.approx(multiple * squared, rel=0.06)


@pytest.mark.parametrize(
    "loss",
    [
        lambda z, y: F.l1_loss(z, one_hot(y)),
        lambda z, y: (z - one_hot(y)).abs().mean(),
        lambda z, y: F.multi_margin_loss(z, (y + 1) % N_CLASSES),  # it has no second derivative
    ],
)
def test_an_absolute_error_pulls_alike_in_any_unit(loss):
    """The weights move 1,000 times as far, against the same gradient."""
    assert 1000 * pull(loss, scale=1000) == pytest.approx(pull(loss), rel=0.15)


@pytest.mark.parametrize(
    "loss",
    [
        lambda z, y: F.binary_cross_entropy_with_logits(z, one_hot(y)),
        lambda z, y: F.binary_cross_entropy(z.sigmoid(), one_hot(y)),
    ],
)
def test_a_binary_classifier_s_pull_is_its_mean_variance(loss):
    model, x, _ = fitted()
    chances = model(x).detach().sigmoid()
    variance = float((chances * (1 - chances)).mean())
    squared = pull(lambda z, y: F.mse_loss(z, one_hot(y)))
    assert pull(loss) == pytest.approx(variance * squared, rel=0.06)


@pytest.mark.parametrize("loss", [F.binary_cross_entropy_with_logits, F.mse_loss])
def test_targets_of_0_and_1_get_the_loss_that_they_were_learned_by(loss):
    model, x = nn.Sequential(nn.Linear(4, 1), nn.Flatten(0)), torch.randn(N_ROWS, 4)
    y, inner = (x[:, 0] > 0).float(), optim.Adam(model.parameters(), 0.1)
    for _ in range(100):
        inner.zero_grad()
        loss(model(x), y).backward()
        inner.step()
    told, untold = KalmanOptimizer(model, inner), KalmanOptimizer(model, inner)
    told.consolidate([x], lambda x: loss(model(x), y))
    untold.consolidate([(x, y)])
    assert pull_in(untold, "0.weight") == pull_in(told, "0.weight")


@pytest.mark.parametrize("tasks", [[(0, 1)], [(0,), (1,)], [(1,), (0,)]])
def test_a_classifier_and_a_regression_each_keep_their_own_pull(tasks):
    classifier, x, labels = fitted()
    model = nn.ModuleList([classifier, nn.Linear(6, 1)])
    terms = [
        lambda: F.cross_entropy(model[0](x), labels),
        lambda: F.mse_loss(model[1](x), x[:, :1]),
    ]

    def pulls(tasks, heads):
        optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()))
        for task in tasks:
            optimizer.consolidate([task], lambda task: sum(terms[head]() for head in task))
        return [pull_in(optimizer, f"{head}.weight") for head in heads]

    alone = pulls([(0,)], [0]) + pulls([(1,)], [1])
    assert pulls(tasks, [0, 1]) == pytest.approx(alone, rel=0.01)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (F.cross_entropy, lambda z, y: F.nll_loss(z.log_softmax(1), y)),
        (
            lambda z, y: F.binary_cross_entropy_with_logits(z, one_hot(y)),
            lambda z, y: F.binary_cross_entropy(z.sigmoid(), one_hot(y)),
        ),
    ],
)
def test_the_paper_s_form_finds_the_same_fisher_information_either_way(usual, other):
    def importance(loss):
        model, x, labels = fitted(0.5)
        optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()), "diagonal")
        optimizer.consolidate([x], lambda x: loss(model(x), labels))
        return optimizer._memory.diagonals["weight"].importance

    torch.testing.assert_close(importance(other), importance(usual), atol=1e-3, rtol=0)
