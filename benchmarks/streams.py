"""Drifting streams: predict each row, then learn it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river.forest import ARFClassifier

import longhold.river
from benchmarks import datasets, inputs
from benchmarks.measuring import against, fastest, figures, heading, row, timed
from longhold import Classifier

STREAMS = (
    *("elec", "weather", "outdoor", "keystroke", "chess", "interrbf", "squares", "sea"),
    *("segment", "shuttle", "phishing"),
)
_SHORT_STREAM = 2_000


def one_at_a_time(model: Any, rows: list[dict[int, float]], labels: list[int]) -> list[int | None]:
    predictions = []
    for features, label in zip(rows, labels, strict=True):
        predictions.append(model.predict_one(features))
        model.learn_one(features, label)
    return predictions


def streams(data: Path) -> None:
    Classifier(drift=True).prequential(np.eye(9), range(9))  # compiles
    heading("Stream", "Longhold", "Adaptive forest", "Last label", "Speed against the forest")
    accuracies, costs = [], []
    for name in STREAMS:
        X, y = datasets.table(name, data)
        ours, our_time = timed(Classifier(drift=True).prequential, X, y)
        theirs, their_time = timed(
            one_at_a_time,
            ARFClassifier(seed=0),
            [dict(enumerate(x)) for x in X.tolist()],
            y.tolist(),
        )
        # The first row has no prediction, and counts as wrong for all.
        accuracies.append(
            [100 * np.sum(guess == y[1:]) / len(y) for guess in (ours[1:], theirs[1:], y[:-1])]
        )
        costs.append([len(y), our_time, their_time])
        row(name, *figures(accuracies[-1], ".1f"), against(our_time, their_time))
    n_rows, our_time, their_time = np.sum(costs, axis=0)
    row("**All**", *figures(np.mean(accuracies, axis=0), ".1f"), against(our_time, their_time))
    print(f"\nRows a second: {n_rows / our_time:,.0f} against {n_rows / their_time:,.0f}")


def odd_shapes() -> None:
    """The first rows of the odd tables of `inputs`, with `drift=True`."""

    def prequential(X: Any, y: np.ndarray) -> np.ndarray:
        return Classifier(drift=True).prequential(X, y)

    heading("Input", "Forest, µs a row", "`prequential`", "In River", "Accuracy", "Forest's")
    one_at_a_time(longhold.river.Classifier(drift=True), [{0: 0.0}] * 9, [0, 1, 2] * 3)  # compiles
    for name, X, y in inputs.odd_tables():
        X, y = X[:_SHORT_STREAM], y[:_SHORT_STREAM]
        rows = pd.DataFrame(X).to_dict("records")
        text = [key for key, value in rows[0].items() if isinstance(value, str)]
        peer = ARFClassifier(seed=0, nominal_attributes=text)
        (theirs, their_time), (ours, in_river) = (
            timed(one_at_a_time, model, rows, y.tolist())
            for model in (peer, longhold.river.Classifier(drift=True))
        )
        at_once = fastest(partial(prequential, X, y), 2)
        speeds = against(at_once, their_time), against(in_river, their_time)
        accuracies = [100 * np.mean(np.array(guesses) == y) for guesses in (ours, theirs)]
        row(name, f"{their_time / len(y) * 1e6:,.0f}", *speeds, *figures(accuracies, ".1f"))
