"""`longhold predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from longhold.cli.csv_output import write_rows
from longhold.cli.methods import require_plain_rows
from longhold.cli.ranges import RangeWatch
from longhold.cli.sources import Needs, open_sources
from longhold.estimators import BaseClassifier, BaseRegressor, load
from longhold.estimators.columns import already_read
from longhold.files.archive import is_archive
from longhold.files.conventions import Conventions
from longhold.files.replacing import replacing
from longhold.threads import slices

_PROBABILITIES_AT_ONCE = 1 << 22


def predict_file(
    model_path: Path,
    data: Path,
    output: Path | None,
    keep: list[str],
    conventions: Conventions,
    *,
    with_familiarity: bool = False,
) -> None:
    if output is not None:
        _refuse_harm(output, model_path, data)
    estimator = load(model_path)
    require_plain_rows(estimator)
    if with_familiarity and not hasattr(estimator, "familiarity"):
        raise ValueError("--familiarity needs the default method; a network keeps no covariance")
    learner = estimator.model_.learner
    needs, watch = Needs.of(estimator.model_, keep=keep), RangeWatch(learner)
    with (
        open_sources([data], needs, conventions) as (source,),
        replacing(output) if output else nullcontext(sys.stdout.buffer) as file,
        source.reading("Predicting") as parts,
    ):
        for index, part in enumerate(parts):
            rows = learner.layout.read(part.inputs())
            watch.add(rows)
            results = (
                _classes(estimator, rows)
                if isinstance(estimator, BaseClassifier)
                else _quantities(estimator, rows)
            )
            if with_familiarity:
                results["familiarity"] = estimator.familiarity(already_read(rows)).round(4).tolist()
            kept = {
                f"input_{name}" if name in results else name: cells.to_pylist()
                for name, cells in part.kept().items()
            }
            columns = kept | results
            if index == 0:
                write_rows(file, ([name] for name in columns))
            write_rows(file, columns.values())
    watch.report(source.name)


def _refuse_harm(output: Path, *inputs: Path) -> None:
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"writing the predictions to {output} would overwrite an input")
    if is_archive(output):
        raise ValueError(f"writing the predictions to {output} would overwrite a model")
    if output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".jsonl", ".json", ".gz"):
        raise ValueError(f"predictions are written as CSV, so name a .csv file, not {output}")


def _classes(estimator: BaseClassifier, rows: Any) -> dict[str, list[Any]]:
    best, confidence = np.empty(len(rows), int), np.empty(len(rows))
    for part in slices(len(rows), _PROBABILITIES_AT_ONCE // max(len(estimator.classes_), 1)):
        probabilities = estimator.predict_proba(already_read(rows[part]))
        best[part], confidence[part] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return {
        "prediction": estimator.classes_[best].tolist(),
        "confidence": confidence.round(4).tolist(),
    }


def _quantities(estimator: BaseRegressor, rows: Any) -> dict[str, list[Any]]:
    results = {}
    both = estimator.predict(already_read(rows), return_std=True)
    for name, values in zip(("prediction", "std"), both, strict=True):
        columns = values.reshape(len(values), -1).T
        for j, column in enumerate(columns.tolist()):
            results[name if len(columns) == 1 else f"{name}_{j}"] = [
                float(f"{value:.12g}") for value in column
            ]
    return results
