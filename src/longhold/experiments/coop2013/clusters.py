"""§5.2: four Gaussian clusters, of which two are withdrawn."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from longhold.estimators import Classifier
from longhold.experiments.coop2013.methods import AS_IN_THE_PAPER, TRIGGER, Table, Withdrawal
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import (
    ActivationSharpening,
    FELClassifier,
    MLPClassifier,
    Pseudorehearsal,
    TargetVariationTrace,
)

CENTRES = np.array([[-2, 2], [2, -2], [2, 2], [-2, -2]])
DEVIATION = 0.7
N_STEPS, N_TESTS = 50_000, 1_000
AXIS = "Share of training without two classes"
SMALL: dict[str, Any] = {"hidden": 16, "initial_range": 0.1, **AS_IN_THE_PAPER}
FEL = FELClassifier(size=128, **TRIGGER, **SMALL)


def draw_clusters(data: None, seed: int) -> tuple[Data, Data]:
    rng = np.random.default_rng([seed, 1])

    def draw(n_rows: int) -> Data:
        labels = np.arange(n_rows) % len(CENTRES)
        return rng.normal(CENTRES[labels], DEVIATION), labels

    return draw(4 * N_STEPS), draw(N_TESTS)


def withdrawal(*fractions: float) -> Withdrawal:
    return Withdrawal(draw_clusters, (2, 3), N_STEPS, fractions)


def _plot_regions(data: None) -> Figure:
    train, (X, y) = draw_clusters(data, 0)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-5, 5, 300)]), axis=-1)
    figure = Figure(figsize=(8, 8), layout="constrained")
    figure.suptitle(
        "Figure 5.3: the median of nine runs, with two clusters withheld for the last 75%"
    )
    networks = {"Perceptron": MLPClassifier(**SMALL), "FEL": FEL}
    for (tests, regions), name in zip(figure.subplots(2, 2), networks, strict=True):
        starts = (clone(networks[name]).set_params(random_state=seed) for seed in range(9))
        models = [withdrawal().teach(start, train, (X, y), 0.75, seed=0) for start in starts]
        model = sorted(models, key=lambda model: model.score(X, y))[len(models) // 2]
        is_right = model.predict(X) == y
        tests.plot(*X[is_right].T, "o", color="tab:green", markersize=3, fillstyle="none")
        tests.plot(*X[~is_right].T, "x", color="tab:red", markersize=4)
        tests.set(title=f"{name}: {is_right.mean():.0%} right", xlim=(-5, 5), ylim=(-5, 5))
        classes = model.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        regions.imshow(classes, cmap="tab10", vmin=0, vmax=9, origin="lower", extent=(-5, 5, -5, 5))
        regions.set(title=f"{name}: decision regions")
    return figure


_FRACTIONS = (0, 0.25, 0.5, 0.75, 1)
_table = Table(withdrawal(*_FRACTIONS), _FRACTIONS)
_PSEUDOREHEARSAL = Pseudorehearsal(consolidate_every=1_000, n_consolidated=1, rehearse_every=100)
_PAPER = [
    _table.paper(name, MLPClassifier(remedy=remedy, **SMALL), *published)
    for name, remedy, published in (
        ("Perceptron", None, (1, 0.52, 0.51, 0.50, 0.5)),
        ("Pseudorehearsal", _PSEUDOREHEARSAL, (1, 0.76, 0.66, 0.58, 0.5)),
        ("Activation sharpening", ActivationSharpening(2, 0.001), (1, 0.55, 0.50, 0.50, 0.5)),
        ("Target variation trace", TargetVariationTrace(), (1, 0.74, 0.59, 0.55, 0.5)),
    )
] + [_table.paper("FEL", FEL, 1, 0.92, 0.85, 0.79, 0.5)]

TABLE_5_2 = Experiment(
    "Table 5.2: Gaussian clusters",
    AXIS,
    _FRACTIONS,
    [
        *_PAPER,
        *map(_table.at_best_step, _PAPER),
        _table.added(
            "Trace between errors", MLPClassifier(remedy=TargetVariationTrace("errors"), **SMALL)
        ),
        _table.added("Default pseudorehearsal", MLPClassifier(remedy="pseudorehearsal")),
        _table.paper("Default FELClassifier", FELClassifier()),
        _table.added("Default Classifier", Classifier(), most_runs=5),
    ],
    n_runs=100,
    figures={"figure-5.3": _plot_regions},
)
