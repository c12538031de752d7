"""What it costs to forget, to merge, to save, and to read each kind of file."""

import shutil
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from benchmarks.measuring import against, fastest, heading, longhold, row, scratch, timed
from benchmarks.synthetic import as_frame, synthetic
from longhold import Classifier, Regressor, load, merge
from longhold.cli.sources import Needs, open_sources
from longhold.files.conventions import Conventions

N_ROWS = 1_000_000
N_GONE = 100


def _compare(work: str, ours: float, peer: float) -> None:
    row(work, f"{ours:.3g}", f"{peer:.3g}", against(ours, peer))


def forgetting() -> None:
    """Each time includes predicting 100 rows afterwards."""
    heading("Work", "Seconds", "Retraining, s", "Speed against retraining")
    X, y = synthetic(N_ROWS)
    for estimator in Classifier, Regressor:
        _forget_in_python(estimator, X, y)
    for n_rows in 2_000, N_ROWS:
        whole = Classifier().fit(X[:n_rows], y[:n_rows])
        halves = np.array_split(np.arange(n_rows), 2)
        sites = [whole.blank().partial_fit(X[rows], y[rows]) for rows in halves]
        _compare(
            f"`merge` two halves of {n_rows:,}",
            fastest(lambda sites=sites: merge(sites).predict(X[:100])),
            _retraining(Classifier, X[:n_rows], y[:n_rows]),
        )
    small = Classifier().fit(X[:2_000], y[:2_000])
    _compare(
        "`forget` 100 of 2,000",
        _time_to_forget(lambda: small, X, y),
        _retraining(Classifier, X[:1_900], y[:1_900]),
    )


def _retraining(estimator: Any, X: np.ndarray, y: np.ndarray) -> float:
    return fastest(lambda: estimator().fit(X, y).predict(X[:100]), repeats=2)


def _time_to_forget(get_model: Any, X: np.ndarray, y: np.ndarray) -> float:
    def forget(model: Any, rows: np.ndarray) -> None:
        model.forget(X[rows], y[rows]).predict(X[:100])

    return statistics.median(
        timed(forget, get_model(), rows)[1] for rows in np.arange(3 * N_GONE).reshape(3, -1)
    )


def _forget_in_python(estimator: Any, X: np.ndarray, y: np.ndarray) -> None:
    model, name = estimator().fit(X, y), f"`{estimator.__name__}.forget` 100 of {len(X):,}"
    retraining = _retraining(estimator, X[N_GONE:], y[N_GONE:])
    with scratch() as folder:
        model.save(folder / "model")
        loaded = _time_to_forget(partial(load, folder / "model"), X, y)
    model.predict(X[:100])
    _compare(name, _time_to_forget(lambda: model, X, y), retraining)
    _compare("The same, just after `load`", loaded, retraining)


def commands() -> None:
    """Each in a fresh process, against the first `longhold learn` of the same file."""
    heading("Command", "Seconds", "First `learn`, s", "Speed against it")
    with scratch() as folder:
        _time_commands(folder, N_ROWS)


def _time_commands(folder: Path, n_rows: int) -> None:
    X, y = synthetic(2 * n_rows)
    table = pyarrow.table(as_frame(X).assign(y=y))
    files = {
        "first": table[:n_rows],
        "second": table[n_rows:],
        "grown": table[: n_rows + 100],
        "few": table[:100],
    }
    for name, rows in files.items():
        pyarrow.csv.write_csv(rows, folder / name)
    first = longhold("learn", folder / "model", folder / "first", "--target", "y").seconds
    for work, command, data in [
        (f"`learn` {n_rows:,} more rows, scoring first", "learn", "second"),
        ("`learn` the first file again", "learn", "first"),
        ("`learn` it, grown by 100 rows", "learn", "grown"),
        ("`score` as many", "score", "second"),
        ("`predict` as many", "predict", "second"),
        ("`forget` 100 of its rows", "forget", "few"),
        ("`forget` it all", "forget", "first"),
    ]:
        shutil.copy(folder / "model", folder / "copy")
        _compare(work, longhold(command, folder / "copy", folder / data).seconds, first)
    merging = longhold("merge", folder / "out", folder / "model", folder / "model", "--again")
    _compare("`merge` two such models", merging.seconds, first)


def sizes() -> None:
    heading("Default model of 1,000 rows", "MB")
    rng = np.random.default_rng(0)
    for name, X, n_classes in [
        ("20 columns, 5 classes", synthetic(1_000)[0], 5),
        ("20 columns, 100 classes", synthetic(1_000)[0], 100),
        ("30 columns of categories", rng.choice(list("abcdefgh"), (1_000, 30)), 5),
        ("255 columns", synthetic(1_000, 255)[0], 5),
        ("384 columns, which get the projection and its dense code", synthetic(1_000, 384)[0], 5),
    ]:
        with scratch() as folder:
            Classifier().fit(X, rng.integers(n_classes, size=len(X))).save(folder / "model")
            row(name, f"{(folder / 'model').stat().st_size / 1e6:.1f}")


FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "csv.gz": (
        partial(
            pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}
        ),
        pd.read_csv,
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
}


def formats() -> None:
    """From a file to floats, as the commands read it, against pandas with its default engines."""
    heading("File", "Rows", "Longhold, s", "pandas, s", "Speed against pandas")
    for suffix, (write, read) in FORMATS.items():
        for n_rows in (2_000, 20_000) if suffix == "xlsx" else (20_000, 200_000):
            with scratch() as folder:
                path, frame = folder / f"data.{suffix}", as_frame(synthetic(n_rows)[0])
                write(frame, path)
                layout = Classifier(size=32).calibrate(frame[:10]).model_.learner.layout
                ours = fastest(partial(_read_floats, path, layout), repeats=2)
                theirs = fastest(partial(read, path), repeats=2)
            row(suffix, f"{n_rows:,}", f"{ours:.3g}", f"{theirs:.3g}", against(ours, theirs))


def _read_floats(path: Path, layout: Any) -> None:
    with (
        open_sources([path], Needs(layout), Conventions()) as (source,),
        source.reading("") as parts,
    ):
        for part in parts:
            layout.read(part.inputs())
