"""§5.1: remember twenty binary patterns while new ones are each shown once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from longhold.estimators import Regressor
from longhold.experiments.coop2013.methods import AS_IN_THE_PAPER, TRIGGER, Table
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import (
    ActivationSharpening,
    DualNetworks,
    FELRegressor,
    MLPRegressor,
    Pseudorehearsal,
)

N_BASE = 20
AXIS = "New items"
MEASURE = "1 - mean squared error"
STEPS = tuple(2.0**-k for k in range(4, 9))
PSEUDOREHEARSAL = Pseudorehearsal(
    consolidate_every=None, n_consolidated=32, rehearse_every=1, noise="binary"
)
_MOST_EPOCHS = 20_000


@dataclass(frozen=True)
class Interference:
    """Learn the base items to an error below `threshold`, then score them after each new one."""

    draw: Callable[[np.random.Generator, int], Data]
    counts: Sequence[int]  # of new items, at which to score
    threshold: float = 0.06

    def __call__(self, model: Any, data: None, seed: int) -> list[float]:
        X, y = self.draw(np.random.default_rng([seed, 1]), N_BASE + self.counts[-1])

        def error() -> float:
            return float(np.square(model.predict(X[:N_BASE]) - y[:N_BASE]).mean())

        n_epochs, n_more = 0, 1
        while n_epochs == 0 or (error() >= self.threshold and n_epochs < _MOST_EPOCHS):
            rows = np.tile(np.arange(N_BASE), n_more)
            model.partial_fit(X[rows], y[rows])
            n_epochs += n_more
            n_more = n_epochs // 50 + 1  # a check after every epoch would take most of the time
        if isinstance(getattr(model, "remedy", None), Pseudorehearsal | DualNetworks):
            model.consolidate()

        scores, start = [], N_BASE
        for count in self.counts:
            if start < N_BASE + count:
                model.partial_fit(X[start : N_BASE + count], y[start : N_BASE + count])
            scores.append(1 - error())
            start = N_BASE + count
        return scores


def _draw_patterns(rng: np.random.Generator, n_patterns: int) -> Data:
    patterns = rng.integers(2, size=(n_patterns, 32)).astype(float)
    return patterns, patterns


_COUNTS = (0, 1, 3, 5, 7, 10)
_table = Table(Interference(_draw_patterns, _COUNTS), _COUNTS[1:], STEPS)
_SETTINGS: dict[str, Any] = {"hidden": 16, "initial_range": 1.5, **AS_IN_THE_PAPER}
_PAPER = [
    _table.paper(name, MLPRegressor(remedy=remedy, **_SETTINGS), *published)
    for name, remedy, published in (
        ("Perceptron", None, (0.930, 0.922, 0.918, 0.914, 0.914)),
        ("Pseudorehearsal", PSEUDOREHEARSAL, (0.934, 0.931, 0.930, 0.927, 0.926)),
        (
            "Activation sharpening",
            ActivationSharpening(2, 0.001),
            (0.926, 0.917, 0.914, 0.909, 0.911),
        ),
    )
] + [
    _table.paper(
        "FEL", FELRegressor(size=128, **TRIGGER, **_SETTINGS), 0.941, 0.936, 0.932, 0.929, 0.926
    )
]

TABLE_5_1 = Experiment(
    "Table 5.1: binary patterns",
    AXIS,
    _COUNTS,
    [
        *_PAPER,
        *map(_table.at_best_step, _PAPER),
        _table.added("Default FELRegressor", FELRegressor()),
        _table.added("Default Regressor", Regressor(), most_runs=5),
    ],
    n_runs=100,
    measure=MEASURE,
)
