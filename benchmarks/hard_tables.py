"""Tables that are hard for a fixed expansion, learned sorted by class.

The first set is synthetic, and guided the design. The second was looked at only at the end.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from benchmarks import datasets
from benchmarks.measuring import figures, heading, row
from benchmarks.tables import in_batches
from longhold import Classifier

Table = tuple[str, Any, np.ndarray]


def _spoiled(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[Table]:
    """From a table of ten columns that all matter."""
    for n_columns in 100, 500:
        noise = rng.permuted(np.tile(X, n_columns // 10 - 1), axis=0)
        yield (
            f"{n_columns} columns, of which 10 matter",
            rng.permutation(np.c_[X, noise], axis=1),
            y,
        )
    table = pd.DataFrame(X).rename(columns=str)
    yield "An ID column", table.assign(id=[f"r{n}" for n in rng.permutation(len(y))]), y
    categories = {
        name: pd.qcut(table[name], 6, labels=rng.permutation(list("uvwxyz"))).astype(str)
        for name in table.columns[:8]
    }
    yield "Mostly categorical", table.assign(**categories), y
    few = rng.choice(len(y), 286, replace=False)
    yield "200 rows", X[few], y[few]
    yield (
        "10% wrong labels",
        X,
        np.where(
            rng.random(len(y)) < 0.1, (y + rng.integers(1, y.max() + 1, len(y))) % (y.max() + 1), y
        ),
    )
    yield "Heavy tails", X + 0.3 * X.std(axis=0) * rng.standard_cauchy(X.shape), y


def _with_one_percent(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    negatives = np.flatnonzero(y == 0)
    rows = np.r_[negatives, np.flatnonzero(y)[: len(negatives) // 99]]
    return X[rows], y[rows]


def for_design() -> Iterator[Table]:
    rng, all_matter = np.random.default_rng(0), {"n_informative": 10, "n_redundant": 0, "flip_y": 0}
    X, y = make_classification(6_000, 10, n_classes=3, random_state=0, **all_matter)
    yield from _spoiled(X, y, rng)
    yield "1,000 classes", *make_blobs(12_000, 12, centers=1_000, cluster_std=2.5, random_state=0)
    yield (
        "1% positives",
        *_with_one_percent(*make_classification(24_000, 10, random_state=1, **all_matter)),
    )
    yield "One sharp threshold", X, (X[:, 3] > 0.4).astype(int)


def set_aside(data: Path) -> Iterator[Table]:
    rng = np.random.default_rng(1)
    yield from _spoiled(*datasets.table("keystroke", data), rng)
    centres, y = rng.lognormal(size=(1_000, 20)), np.arange(10_000) % 1_000
    yield "1,000 classes", centres[y] * rng.lognormal(0, 0.4, (len(y), 20)), y
    X, y = datasets.table("weather", data)
    yield "1% positives", *_with_one_percent(X, y)
    yield "One sharp threshold", X, (X[:, 4] > np.quantile(X[:, 4], 0.7)).astype(int)


def split_and_sorted(X: Any, y: np.ndarray) -> list[Any]:
    X, test_X, y, test_y = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    order = np.argsort(y, kind="stable")
    return [X.iloc[order] if isinstance(X, pd.DataFrame) else X[order], test_X, y[order], test_y]


def forest_accuracy(X: Any, y: np.ndarray) -> float:
    if isinstance(X, pd.DataFrame):
        X = pd.get_dummies(X.drop(columns="id", errors="ignore")).assign(
            **({"id": X.id.astype("category").cat.codes} if "id" in X else {})
        )
    X, test_X, y, test_y = split_and_sorted(X, y)
    return RandomForestClassifier(random_state=0).fit(X, y).score(test_X, test_y)


def hard_tables(data: Path) -> None:
    heading("Table", "Design set", "Forest's", "Set aside", "Forest's")
    results = []
    for pair in zip(for_design(), set_aside(data), strict=True):
        accuracies = []
        for _, all_X, all_y in pair:
            X, test_X, y, test_y = split_and_sorted(all_X, all_y)
            ours = in_batches(Classifier(), X, y).score(test_X, test_y)
            accuracies += [100 * ours, 100 * forest_accuracy(all_X, all_y)]
        results.append(accuracies)
        row(pair[0][0], *figures(accuracies, ".1f"))
    row("**Mean**", *figures(np.mean(results, axis=0), ".1f"))
