"""Inputs of many shapes, on which no setting was chosen, from memory and from files."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Data, image_folder
from benchmarks.measuring import against, fastest, heading, longhold, row, scratch, timed
from benchmarks.synthetic import (
    N_CLASSES,
    as_frame,
    noise_images,
    synthetic,
    write_csv,
    write_images,
)
from longhold import Classifier

_TEST_ROWS = 2_000
_PHOTOGRAPHS = 5_000


def _table(n_rows: int, n_columns: int = 20, n_informative: int = 10, n_redundant: int = 5) -> Data:
    shape = {"n_informative": n_informative, "n_redundant": n_redundant, "n_classes": 4}
    X, y = make_classification(n_rows + _TEST_ROWS, n_columns, random_state=7, **shape)
    return X.round(4), y


def odd_tables() -> Iterator[tuple[str, Any, np.ndarray]]:
    yield "10,000 rows of 2,000 columns", *_table(10_000, 2_000, 30, 970)
    X, y = make_blobs(6_000 + _TEST_ROWS, 20, centers=1_000, cluster_std=4, random_state=7)
    yield "6,000 rows of 1,000 classes", X.round(4), y
    X, y = _table(50_000)
    rng, frame = np.random.default_rng(7), as_frame(X)
    for j, name in enumerate(frame.columns[:16]):
        levels = [f"level {level}" for level in rng.permutation(3 + 2 * j)]
        frame[name] = pd.qcut(frame[name], len(levels), labels=levels).astype(str)
    yield "50,000 rows, 16 of 20 columns text", frame, y


def _photographs(cifar: Path) -> Data:
    """CIFAR-10's images, enlarged."""
    images, y = image_folder(cifar / "test")
    chosen = np.random.default_rng(7).permutation(len(y))[:_PHOTOGRAPHS]
    return np.array([Image.fromarray(it).resize((224, 224)) for it in images[chosen]]), y[chosen]


def _as_numbers(X: Any, encoder: Any) -> np.ndarray:
    """What a peer needs. It may see the test rows' categories and scales."""
    if isinstance(X, pd.DataFrame):
        text = encoder, make_column_selector(dtype_exclude="number")
        return make_column_transformer(text, remainder=StandardScaler()).fit_transform(X)
    if X.ndim > 2:
        X = np.array([Image.fromarray(it).resize((32, 32)) for it in X], np.float32)
    return StandardScaler().fit_transform(X.reshape(len(X), -1))


def _longhold(X: Any, y: np.ndarray) -> np.ndarray:
    return Classifier().fit(X[: len(y)], y).predict(X[len(y) :])


def _forest(X: Any, y: np.ndarray) -> np.ndarray:
    X = _as_numbers(X, OrdinalEncoder())
    return (
        RandomForestClassifier(n_jobs=-1, random_state=0).fit(X[: len(y)], y).predict(X[len(y) :])
    )


def _perceptron(X: Any, y: np.ndarray) -> np.ndarray:
    X = _as_numbers(X, OneHotEncoder(sparse_output=False))
    model = MLPClassifier(random_state=0).partial_fit(X[: len(y)], y, classes=np.unique(y))
    return model.predict(X[len(y) :])


def _commands(X: Any, y: np.ndarray) -> float:
    """Seconds for `learn` and then `predict`."""
    with scratch() as folder:
        train, test = (
            (write_images if X.ndim > 2 else write_csv)(folder / name, X[rows], y[rows])
            for name, rows in [("a", slice(-_TEST_ROWS)), ("b", slice(-_TEST_ROWS, None))]
        )
        target = [] if X.ndim > 2 else ["--target", "y"]
        return min(
            longhold("learn", model, train, *target).seconds
            + longhold("predict", model, test).seconds
            for model in (folder / "first", folder / "second")
        )


def inputs(cifar: Path) -> None:
    """Learn, and then predict 2,000 other rows."""

    def report(name: str, X: Any, y: np.ndarray) -> None:
        def run(method: Callable[..., np.ndarray], X: Any) -> tuple[str, float]:
            work = partial(method, X, y[:-_TEST_ROWS])
            predicted, seconds = timed(work)
            if seconds < 10:
                seconds = min(seconds, fastest(work, 2))
            return f"{100 * np.mean(predicted == y[-_TEST_ROWS:]):.1f}", seconds

        accuracies, (ours, *theirs) = zip(
            *(run(method, X) for method in (_longhold, _forest, _perceptron)), strict=True
        )
        is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
        as_a_frame = f"{run(_longhold, as_frame(X))[1]:.2g}" if is_matrix else ""
        times = f"{ours:.2g}", as_a_frame, f"{_commands(X, y):.2g}"
        row(name, *times, *(against(ours, peer) for peer in theirs), " / ".join(accuracies))

    heading(
        "Input",
        "Seconds",
        "From pandas",
        "From files",
        "Speed against the forest",
        "Against the perceptron",
        "Accuracy of the three",
    )
    for n_rows in 100, 2_000, 100_000:
        report(f"{n_rows:,} rows of 20 columns", *_table(n_rows))
    for table in odd_tables():
        report(*table)
    report(f"{_PHOTOGRAPHS - _TEST_ROWS:,} photographs of 224 pixels", *_photographs(cifar))


def large_file() -> None:
    """A first `longhold learn`, against `fit` on the same rows in memory."""

    def peer(path: Path) -> None:
        model = MLPClassifier(random_state=0)
        for part in pd.read_csv(path, chunksize=100_000):
            model.partial_fit(part.drop(columns="y"), part.y, classes=range(N_CLASSES))

    heading(
        "Rows of 20 columns",
        "`fit`, s",
        "`longhold learn`, s",
        "Times as long",
        "Its peak memory, MB",
        "Its speed against the perceptron",
    )
    for n_rows, repeats in (1_000_000, 3), (10_000_000, 1):
        X, y = synthetic(n_rows)
        fitting = fastest(partial(_solved, X, y), repeats)
        with scratch() as folder:
            data = write_csv(folder / "data.csv", X, y)
            runs = [
                longhold("learn", folder / f"{n}", data, "--target", "y") for n in range(repeats)
            ]
            run, theirs = min(runs, key=lambda run: run.seconds), fastest(partial(peer, data), 1)
        times = f"{fitting:.1f}", f"{run.seconds:.1f}", f"{run.seconds / fitting:.2f}"
        row(f"{n_rows:,}", *times, f"{run.peak_megabytes:.0f}", against(run.seconds, theirs))


def threads() -> None:
    """`fit` in the exact mode, solving included."""
    heading("Input", "One thread, s", "Two, s", "Speed")
    for name, (X, y) in {
        "100,000 rows of 20 columns": synthetic(100_000),
        "1,000,000 rows of 20 columns": synthetic(1_000_000),
        "20,000 rows of 384 columns": synthetic(20_000, 384),
        "20,000 colour images": noise_images(20_000),
    }.items():
        one, two = (fastest(threadpool_limits.wrap(n)(partial(_solved, X, y))) for n in (1, 2))
        row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x")


def _solved(X: np.ndarray, y: np.ndarray) -> None:
    Classifier().fit(X, y).predict(X[:1])
