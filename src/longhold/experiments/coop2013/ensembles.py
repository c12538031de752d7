"""§4.2 and §5.3: ensembles of seven FEL networks, on the Gaussian clusters."""

from typing import Any

import numpy as np
from sklearn.base import clone

from longhold.ensembles import (
    EnsembleClassifier,
    EstimatedError,
    JensenShannon,
    NegativeCorrelation,
)
from longhold.experiments.coop2013.clusters import AXIS, FEL, draw_clusters, withdrawal
from longhold.experiments.coop2013.methods import STEP, Table
from longhold.experiments.reproduction import Experiment

_FRACTIONS = (0, 0.25, 0.5, 0.75, 0.9, 1)


def _ensemble(
    diversity: Any, combiner: Any = "mean", step_size: float = STEP
) -> EnsembleClassifier:
    member = clone(FEL).set_params(step_size=step_size)
    return EnsembleClassifier(member=member, diversity=diversity, combiner=combiner, scale=False)


def _correlations(estimator: EnsembleClassifier, data: None, seed: int) -> list[float]:
    """Between each member's estimated and actual largest error, over members and test rows."""
    train, (X, y) = draw_clusters(data, seed)
    correlations = []
    for fraction in _FRACTIONS[:-1]:
        model = withdrawal().teach(estimator, train, (X, y), fraction, seed)
        outputs, estimates = model.opinions(X)
        targets = y[:, None] == model.classes_
        errors = np.abs(targets[:, None] - outputs).max(axis=2)
        correlations.append(np.corrcoef(estimates.ravel(), errors.ravel())[0, 1])
    return correlations


_JSD_WITH_ERROR = _ensemble("jensen-shannon", EstimatedError(temperature=0.1))
_table = Table(withdrawal(*_FRACTIONS), _FRACTIONS)
TABLE_5_3 = Experiment(
    "Table 5.3: ensembles on the Gaussian clusters",
    AXIS,
    _FRACTIONS,
    [
        _table.paper(name, ensemble, 1, *published, 0.5)
        for name, ensemble, published in (
            ("Basic ensemble", _ensemble("random-weights"), (0.95, 0.89, 0.83, 0.77)),
            ("Negative correlation", _ensemble(NegativeCorrelation(0.5)), (0.96, 0.91, 0.85, 0.80)),
            ("Jensen-Shannon", _ensemble("jensen-shannon"), (0.98, 0.96, 0.91, 0.82)),
            ("JSD with error weights", _JSD_WITH_ERROR, (0.98, 0.96, 0.91, 0.87)),
            (
                "Consolidation",
                _ensemble("random-weights", "consolidation"),
                (0.98, 0.95, 0.89, 0.82),
            ),
            ("Coding efficiency", _ensemble("efficiency", "efficiency"), (0.99, 0.98, 0.94, 0.79)),
        )
    ]
    + [
        _table.paper(
            "Control: JSD's step alone",
            _ensemble("random-weights", step_size=STEP * (1 - JensenShannon().strength)),
        ),
        _table.paper("Control: two in rotation", _ensemble("rotation", "efficiency")),
        _table.added("Default EnsembleClassifier", EnsembleClassifier()),
    ],
    n_runs=100,
)

_table = Table(withdrawal(0.75), [0.75])
TABLE_4_1 = Experiment(
    "Table 4.1: weighting by estimated error",
    AXIS,
    [0.75],
    [_table.paper("Single FEL", FEL, 0.800)]
    + [
        _table.paper(name, _ensemble("random-weights", combiner), published)
        for name, combiner, published in (
            ("Basic ensemble", "mean", 0.815),
            ("Squared error", EstimatedError("squared"), 0.829),
            ("Each output's error", EstimatedError("each"), 0.827),
            ("Largest error, separate network", EstimatedError("largest", separate=True), 0.830),
            ("Largest error, same network", EstimatedError("largest"), 0.863),
        )
    ],
    n_runs=100,
)

FIGURE_5_5 = Experiment(
    "Figure 5.5: estimated against actual error (§4.2 reports 0.45)",
    AXIS,
    _FRACTIONS[:-1],
    [Table(_correlations).paper("JSD with error weights", _JSD_WITH_ERROR)],
    n_runs=100,
    measure="Correlation",
)
