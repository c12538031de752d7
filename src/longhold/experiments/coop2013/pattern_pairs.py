"""§5.5: recall the first of two patterns, for twenty pairs, while new pairs are each shown once."""

from functools import partial
from typing import Any

import numpy as np

from longhold.experiments.coop2013.methods import AS_IN_THE_PAPER, Table
from longhold.experiments.coop2013.patterns import (
    AXIS,
    MEASURE,
    PSEUDOREHEARSAL,
    STEPS,
    Interference,
)
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import (
    ActivationSharpening,
    DualNetworks,
    ElmanRegressor,
    RecurrentFELRegressor,
)

_COUNTS = (0, 10, 20, 30, 40, 50)
_SETTINGS: dict[str, Any] = {"hidden": 16, "initial_range": 0.5, "truncation": 1, **AS_IN_THE_PAPER}
_DUAL = DualNetworks(
    consolidate_every=None, n_consolidated=20, rehearse_every=1, n_rehearsed=3, noise="binary"
)
_FEL = RecurrentFELRegressor(expansion="feature-sign", size=128, gamma=2.5, **_SETTINGS)
_NETWORKS = {
    "Elman": ElmanRegressor(**_SETTINGS),
    "Pseudorehearsal": ElmanRegressor(remedy=PSEUDOREHEARSAL, **_SETTINGS),
    "Activation sharpening": ElmanRegressor(remedy=ActivationSharpening(8, 0.1), **_SETTINGS),
    "Dual networks": ElmanRegressor(remedy=_DUAL, **_SETTINGS),
    "Recurrent FEL": _FEL,
}
_PUBLISHED = {
    "Elman": (0.7228, 0.6031, 0.5166, 0.4507, 0.4024),
    "Pseudorehearsal": (0.7253, 0.6402, 0.6016, 0.5805, 0.5675),
    "Activation sharpening": (0.7411, 0.6267, 0.5440, 0.4791, 0.4338),
    "Dual networks": (0.6626, 0.5929, 0.5542, 0.5276, 0.5151),
    "Recurrent FEL": (0.8981, 0.8623, 0.8264, 0.7971, 0.7714),
}


def _draw_pairs(width: int, rng: np.random.Generator, n_pairs: int, *, blank: bool = False) -> Data:
    pairs = rng.choice([-1.0, 1.0], (n_pairs, 2, width))
    return pairs * [[not blank], [1]], pairs[:, 0]


def _table(width: int, threshold: float, *, blank: bool = False) -> Table:
    protocol = Interference(partial(_draw_pairs, width, blank=blank), _COUNTS, threshold)
    return Table(protocol, _COUNTS[1:], STEPS)


def _experiment(name: str, width: int, threshold: float, published: dict[str, Any]) -> Experiment:
    table = _table(width, threshold)
    paper = [
        table.paper(key, network, *published.get(key, ())) for key, network in _NETWORKS.items()
    ]
    added = [table.added("Default RecurrentFELRegressor", RecurrentFELRegressor())]
    if published:
        blanked = _table(width, threshold, blank=True)
        added.append(blanked.added("Recurrent FEL, first pattern hidden", _FEL))
    methods = [*paper, *map(table.at_best_step, paper[:-1]), *added]
    return Experiment(
        f"{name}: pairs of {width}-bit patterns", AXIS, _COUNTS, methods, 50, measure=MEASURE
    )


FIGURE_5_8 = _experiment("Figure 5.8", 16, 0.06, {})
TABLE_5_5 = _experiment("Table 5.5", 32, 0.06, _PUBLISHED)
FIGURE_5_10 = _experiment("Figure 5.10", 64, 0.075, {})
FIGURE_5_11 = Experiment(
    "Figure 5.11: the recurrent FEL on 16-bit patterns, by the error at which it first stops",
    AXIS,
    _COUNTS,
    [
        _table(16, threshold).paper(f"Threshold {threshold}", _FEL)
        for threshold in (0.06, 0.04, 0.02, 0.01)
    ],
    n_runs=50,
    measure=MEASURE,
)
