"""Scores added up a batch at a time, in memory that does not grow with the rows."""

from collections import Counter
from typing import Any

import numpy as np

from longhold.estimators.labels import Labels, read_labels
from longhold.estimators.quantities import read_quantities


class ClassScore:
    """Accuracy, and each class's precision and recall."""

    def __init__(self) -> None:
        self._labels = Labels()
        self._actual: Counter[Any] = Counter()
        self._predicted: Counter[Any] = Counter()
        self._right: Counter[Any] = Counter()

    def add(self, y: Any, predicted: np.ndarray) -> None:
        (actuals, rows), (guesses, columns) = read_labels(y, len(y)), read_labels(predicted, len(y))
        self._labels = self._labels.including([*actuals, *guesses])
        pairs, counts = np.unique(rows * len(guesses) + columns, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            actual, guess = actuals[pair // len(guesses)], guesses[pair % len(guesses)]
            self._actual[actual] += count
            self._predicted[guess] += count
            self._right[actual] += count * (actual == guess)

    def summary(self) -> dict[str, Any]:
        per_class = [
            {
                "class": label,
                "rows": self._actual[label],
                "recall": _ratio(self._right[label], self._actual[label]),
                "precision": _ratio(self._right[label], self._predicted[label]),
            }
            for label in self._labels.classes
        ]
        n_rows = self._actual.total()
        return {"accuracy": self._right.total() / n_rows, "rows": n_rows, "per_class": per_class}


class QuantityScore:
    """R² and the mean absolute error."""

    def __init__(self) -> None:
        self._n_rows = 0
        self._mean = self._variation = self._squared_error = self._absolute_error = 0.0

    def add(self, y: Any, predicted: np.ndarray) -> None:
        actual = read_quantities(y, len(predicted))
        errors = actual - predicted.reshape(actual.shape)
        self._squared_error += float(np.square(errors).sum())
        self._absolute_error += float(np.abs(errors).sum())

        shift = float(actual.mean()) - self._mean
        share = len(actual) / (self._n_rows + len(actual))
        self._variation += float(actual.var()) * len(actual) + shift**2 * self._n_rows * share
        self._mean += shift * share
        self._n_rows += len(actual)

    def summary(self) -> dict[str, Any]:
        unexplained = _ratio(self._squared_error, self._variation)
        return {
            "r2": None if unexplained is None else 1 - unexplained,
            "mean_absolute_error": self._absolute_error / self._n_rows,
            "rows": self._n_rows,
        }


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
