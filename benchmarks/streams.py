"""Drifting streams: predict each row, then learn it."""

from pathlib import Path
from typing import Any

import numpy as np
from river.forest import ARFClassifier

from benchmarks import datasets
from benchmarks.measuring import against, figures, heading, row, timed
from longhold import Classifier

STREAMS = (
    *("elec", "weather", "outdoor", "keystroke", "chess", "interrbf", "squares", "sea"),
    *("segment", "shuttle", "phishing"),
)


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
