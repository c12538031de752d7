"""Tables learned in one pass, against a random forest that sees all rows at once."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1, make_friedman2
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks import datasets
from benchmarks.measuring import accuracy_and_calibration, figures, heading, row
from longhold import Classifier, Regressor
from longhold.experiments.datasets import mnist as read_mnist

TABLES = ("iris", "wine", "breast_cancer", "digits", "segment", "phishing", "keystroke", "weather")
SPLITS = range(5)


def in_batches(model: Any, X: np.ndarray, y: np.ndarray) -> Any:
    for start in range(0, len(X), 100):
        model.partial_fit(X[start : start + 100], y[start : start + 100])
    return model


def forest(X: np.ndarray, y: np.ndarray) -> RandomForestClassifier:
    return RandomForestClassifier(random_state=0, n_jobs=-1).fit(X, y)


def sorted_by_class(data: Path) -> None:
    heading("Table", "Accuracy", "Forest's", "Log loss", "Forest's")
    results = []
    for name in TABLES:
        runs = []
        for seed in SPLITS:
            all_X, all_y = datasets.table(name, data)
            X, test_X, y, test_y = train_test_split(
                all_X, all_y, test_size=0.3, stratify=all_y, random_state=seed
            )
            order = np.argsort(y, kind="stable")
            models = in_batches(Classifier(), X[order], y[order]), forest(X, y)
            accuracies = [100 * model.score(test_X, test_y) for model in models]
            runs.append(
                accuracies + [log_loss(test_y, model.predict_proba(test_X)) for model in models]
            )
        results.append(np.mean(runs, axis=0))
        row(name, *figures(results[-1][:2], ".1f"), *figures(results[-1][2:], ".3f"))
    mean = np.mean(results, axis=0)
    row("**Mean**", *figures(mean[:2], ".1f"), *figures(mean[2:], ".3f"))


def calibration(data: Path) -> None:
    heading("Table", "Accuracy", "Calibration error", "With drift", "Its calibration error")
    for name in "elec", "weather", "sea", "chess", "outdoor", "shuttle":
        X, test_X, y, test_y = train_test_split(
            *datasets.table(name, data), test_size=0.3, random_state=0
        )
        exact, drifting = (Classifier(drift=drift).fit(X, y) for drift in (False, True))
        row(
            name,
            *accuracy_and_calibration(exact, test_X, test_y),
            *accuracy_and_calibration(drifting, test_X, test_y),
        )


def rare_class(data: Path) -> None:
    """16,000 rows, then 20 of a new class, then five rows whose labels are typing mistakes."""
    heading("Table", "New class's recall", "Forest's", "Others' accuracy", "After the mistakes")
    (images, digits), _ = read_mnist(data)
    for name, (X, y) in {
        "chess": datasets.table("chess", data),
        "MNIST, 50 principal components": (
            PCA(50, random_state=0).fit_transform(images.reshape(-1, 784)),
            digits,
        ),
        "`make_classification`": make_classification(
            30_000, 12, n_informative=8, n_classes=6, random_state=1
        ),
    }.items():
        runs = []
        for new_class in np.unique(y)[:4]:
            order = np.random.default_rng(0).permutation(len(y))
            new, others = order[y[order] == new_class], order[y[order] != new_class]
            shown, test = np.r_[others[:16_000], new[:20]], others[16_000:]
            model = in_batches(Classifier(), X[shown], y[shown])
            recalls = [
                each.score(X[new[20:]], y[new[20:]]) for each in (model, forest(X[shown], y[shown]))
            ]
            before = model.score(X[test], y[test])
            model.partial_fit(X[others[:5]], [-1, -1, -1, -2, -3])
            runs.append([*recalls, before, model.score(X[test], y[test])])
        row(name, *figures(100 * np.mean(runs, axis=0), ".1f"))


def odd_first_rows(data: Path) -> None:
    """The warm-up sees only rows unlike the rest, in every column at once."""
    heading(
        "Table", "Ordinary", "Idle", "Offset", "Constant", "30% sentinels", "1,000 times larger"
    )
    rng = np.random.default_rng(0)
    for name in "keystroke", "segment", "weather":
        X, test_X, y, test_y = train_test_split(
            *datasets.table(name, data), test_size=0.3, random_state=0
        )
        first = X[:256]
        starts = [
            first,
            first[0] + (first - first[0]) / 1000,
            first + 50 * first.std(axis=0),
            np.zeros_like(first),
            np.where(rng.random(first.shape) < 0.3, -9999, first),
            first * 1000,
        ]
        models = (
            Classifier().partial_fit(start, y[:256]).partial_fit(X[256:], y[256:])
            for start in starts
        )
        row(name, *figures([100 * model.score(test_X, test_y) for model in models], ".1f"))


def regression() -> None:
    heading("Table", "R²", "Forest's", "Within 1.96 std")
    results = []
    for name, rows in {
        "diabetes": datasets.table("diabetes"),
        "Friedman 1": make_friedman1(5000, noise=1, random_state=0),
        "Friedman 2": make_friedman2(5000, noise=125, random_state=0),
    }.items():
        runs = []
        for seed in SPLITS:
            X, test_X, y, test_y = train_test_split(*rows, test_size=0.3, random_state=seed)
            model = in_batches(Regressor(), X, y)
            peer = RandomForestRegressor(random_state=0, n_jobs=-1).fit(X, y)
            mean, std = model.predict(test_X, return_std=True)
            coverage = np.mean(np.abs(mean - test_y) < 1.96 * std)
            runs.append([model.score(test_X, test_y), peer.score(test_X, test_y), coverage])
        results.append(np.mean(runs, axis=0))
        row(name, *figures(results[-1], ".3f"))
    row("**Mean**", *figures(np.mean(results, axis=0), ".3f"))
