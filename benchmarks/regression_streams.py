"""Drifting quantities: predict each row, then learn it."""

from itertools import islice

import numpy as np
import pandas as pd
from river import (
    datasets,
    evaluate,
    forest,
    linear_model,
    metrics,
    neighbors,
    preprocessing,
    rules,
    tree,
)

from benchmarks.measuring import figures, heading, row
from longhold import Regressor

_ROWS = 8_000
STREAMS = {
    "Friedman, local and abrupt": datasets.synth.FriedmanDrift(
        "lea", (2_000, 4_000, 6_000), seed=0
    ),
    "Friedman, global and recurring": datasets.synth.FriedmanDrift("gra", (3_000, 6_000), seed=0),
    "Approval ratings": datasets.TrumpApproval(),
}
PEERS = {
    "Linear": linear_model.LinearRegression(intercept_lr=0.1),
    "Adaptive tree": tree.HoeffdingAdaptiveTreeRegressor(seed=0),
    "Adaptive forest": forest.ARFRegressor(seed=0),
    "AMRules": rules.AMRules(),
    "k-NN": neighbors.KNNRegressor(),
}


def regression_streams() -> None:
    """Mean absolute errors. The first 100 rows do not count, since River's models start at 0."""
    heading("Stream", "Longhold", *PEERS)
    for name, stream in STREAMS.items():
        rows = list(islice(stream, _ROWS))
        X, y = pd.DataFrame([x for x, _ in rows]), np.array([y for _, y in rows])
        predictions = [Regressor(drift=True).prequential(X, y)]
        for peer in PEERS.values():
            model = preprocessing.StandardScaler() | peer.clone()
            steps = evaluate.iter_progressive_val_score(
                rows, model, metrics.MAE(), yield_predictions=True
            )
            predictions.append(np.array([step["Prediction"] for step in steps]))
        row(name, *figures([np.abs(each - y)[100:].mean() for each in predictions], ".3f"))
