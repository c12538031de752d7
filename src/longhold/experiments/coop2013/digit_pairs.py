"""§5.6: classify a 1 or 2 followed by a 3 or 4, where the pairs that start with 1 are withdrawn."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from longhold.experiments.coop2013.clusters import AXIS
from longhold.experiments.coop2013.digits import Digits, load_digits, plot_images
from longhold.experiments.coop2013.methods import AS_IN_THE_PAPER, Table, Withdrawal
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import (
    ActivationSharpening,
    DualNetworks,
    ElmanClassifier,
    Pseudorehearsal,
    RecurrentFELClassifier,
)

_PAIRS = np.array([[1, 3], [1, 4], [2, 3], [2, 4]])
_N_STEPS, _N_TESTS = 8_000, 1_000
_FRACTIONS = (0, 0.02, 0.06, 0.12, 0.25)


def _draw_pairs(digits: Digits, seed: int) -> tuple[Data, Data]:
    rng = np.random.default_rng([seed, 1])

    def draw(X: np.ndarray, y: np.ndarray, n_each: int) -> Data:
        rows = [
            [rng.choice(np.flatnonzero(y == digit), n_each) for digit in pair] for pair in _PAIRS
        ]
        return X[np.hstack(rows).T], np.arange(len(_PAIRS)).repeat(n_each)

    return draw(*digits.train, _N_STEPS), draw(*digits.test, _N_TESTS // len(_PAIRS))


def _plot_samples(digits: Digits) -> Figure:
    _, (pairs, labels) = _draw_pairs(digits, 0)
    chosen = pairs[np.unique(labels, return_index=True)[1]]
    return plot_images(
        [*map(digits.pca.inverse_transform, chosen)], "Figure 5.12: a sequence of each class"
    )


def _plot_affinities(digits: Digits) -> Figure:
    """The inputs of the first step, summed with each unit's values as weights."""
    train, test = _draw_pairs(digits, 0)
    first_steps = test[0][:, :1]
    codes = _WITHDRAWAL.teach(_FEL, train, test, 0, seed=0).encode(first_steps)
    busiest = np.abs(codes).sum(axis=0).argsort()[::-1][:40]
    images = codes[:, busiest].T @ first_steps[:, 0] @ digits.pca.components_
    images /= np.abs(images).max(axis=1, keepdims=True) + 1e-30
    title = "Figure 5.14: the affinities of the 40 busiest fixed units"
    return plot_images(np.split(images, 5), title, signed=True)


_WITHDRAWAL = Withdrawal(_draw_pairs, (0, 1), _N_STEPS, _FRACTIONS)
_table = Table(_WITHDRAWAL, (0, 0.06), [2.0**-k for k in range(5, 12)])
_SETTINGS: dict[str, Any] = {"hidden": 64, "initial_range": 0.1, "truncation": 1, **AS_IN_THE_PAPER}
_FEL = RecurrentFELClassifier(expansion="feature-sign", size=512, gamma=0.4, **_SETTINGS)
_EVERY_400: dict[str, Any] = {"consolidate_every": 400, "n_consolidated": 50, "rehearse_every": 400}
_BASELINES = [
    _table.paper(name, ElmanClassifier(remedy=remedy, **_SETTINGS), *published)
    for name, remedy, published in (
        ("Elman", None, (0.8962, 0.5324)),
        ("Pseudorehearsal", Pseudorehearsal(n_rehearsed=25, **_EVERY_400), ()),
        ("Activation sharpening", ActivationSharpening(32, 0.001), ()),
        ("Dual networks", DualNetworks(n_rehearsed=100, **_EVERY_400), ()),
    )
]
_THROUGH_TIME = _table.paper(
    "Elman, through time", ElmanClassifier(**_SETTINGS | {"truncation": 2})
)

SECTION_5_6 = Experiment(
    "§5.6: pairs of MNIST digits",
    AXIS,
    _FRACTIONS,
    [
        *_BASELINES,
        _table.paper("Recurrent FEL", _FEL, 0.9811, 0.9347),
        _THROUGH_TIME,
        _table.paper(
            "Recurrent FEL, through time", clone(_FEL).set_params(truncation=2), 0.9811, 0.9347
        ),
        *map(_table.at_best_step, [*_BASELINES, _THROUGH_TIME]),
        _table.added("Default RecurrentFELClassifier", RecurrentFELClassifier()),
    ],
    n_runs=35,
    load=load_digits,
    figures={"figure-5.12": _plot_samples, "figure-5.14": _plot_affinities},
)
