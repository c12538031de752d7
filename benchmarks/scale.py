"""Time and memory, from one row to ten million."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.datasets import Data
from benchmarks.measuring import fastest, heading, longhold, row
from longhold import Classifier


def synthetic(n_rows: int, n_columns: int = 20, seed: int = 0) -> Data:
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).round(4)
    return X, (X[:, 0] > 0) + 2 * (X[:, 1] * X[:, 2] > 0)


def as_frame(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def one_row() -> None:
    """After 2,000 rows at once, 3,000 times learn one row and predict the next."""

    def alternate(make: Any, X: Any, y: np.ndarray) -> None:
        model = make().partial_fit(X[:2000], y[:2000], classes=range(4))
        for at in range(2000, 5000):
            model.partial_fit(X[at : at + 1], y[at : at + 1]).predict(X[at + 1 : at + 2])

    heading("Input", "Longhold, µs a row", "With `drift=True`", "`MLPClassifier`")
    (narrow, y), (wide, wide_y) = synthetic(5001), synthetic(5001, 384)
    for name, X, labels in [
        ("Array, 20 columns", narrow, y),
        ("pandas, 20 columns", as_frame(narrow), y),
        ("Array, 384 columns", wide, wide_y),
    ]:
        makers = Classifier, partial(Classifier, drift=True), partial(MLPClassifier, random_state=0)
        seconds = [fastest(partial(alternate, make, X, labels), repeats=2) for make in makers]
        row(name, *(f"{each / 3000 * 1e6:,.0f}" for each in seconds))


def interfaces() -> None:
    """`fit` and then `predict` on the same rows, and a cold start."""

    def fit_and_predict(make: Any, X: Any, y: np.ndarray) -> None:
        make().fit(X, y).predict(X)

    heading("Work", "Longhold, s", "Peer, s", "Speed against the peer")
    for n_rows in 100, 2_000, 100_000:
        X, y = synthetic(n_rows)
        for name, table in ("array", X), ("pandas", as_frame(X)):
            makers = Classifier, partial(RandomForestClassifier, n_jobs=-1)
            ours, theirs = (fastest(partial(fit_and_predict, make, table, y), 2) for make in makers)
            row(f"{n_rows:,} rows, {name}", f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}x")

    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder) / "data.csv", Path(folder) / "model"
        write_csv(data, 1_000)
        longhold("learn", model, data, "--target", "y")
        ours = fastest(lambda: longhold("predict", model, data))
        theirs = fastest(
            lambda: subprocess.run(
                [sys.executable, "-c", "import sklearn.linear_model"], check=True
            )
        )
    row("`longhold predict`, 1,000 rows", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


def write_csv(path: Path, n_rows: int) -> None:
    with path.open("wb") as file:
        for start in range(0, n_rows, 50_000):
            X, y = synthetic(min(50_000, n_rows - start), seed=start)
            options = pyarrow.csv.WriteOptions(include_header=start == 0)
            pyarrow.csv.write_csv(pa.table(as_frame(X).assign(y=y)), file, options)


def large_file() -> None:
    heading("Rows of 20 columns", "Seconds", "µs a row", "Peak memory, MB")
    for n_rows in 1_000_000, 10_000_000:
        with tempfile.TemporaryDirectory() as folder:
            write_csv(Path(folder) / "data.csv", n_rows)
            run = longhold(
                "learn", Path(folder) / "model", Path(folder) / "data.csv", "--target", "y"
            )
        row(
            f"{n_rows:,}",
            f"{run.seconds:.1f}",
            f"{run.seconds / n_rows * 1e6:.1f}",
            f"{run.peak_megabytes:.0f}",
        )
