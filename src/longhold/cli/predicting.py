"""`longhold predict`."""

import csv
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from longhold.cli.sources import Needs, open_source
from longhold.cli.terminal import printable
from longhold.estimators import (
    BaseClassifier,
    BaseRegressor,
    load,
)
from longhold.files.replacing import replacing
from longhold.files.spellings import Conventions

# What a spreadsheet would run as a formula, unless it is only a signed number.
_FORMULA = re.compile(r"(?![+-][\d.,]+([eE][+-]?\d+)?$)(\s*[=+@-]|[\t\r])")


def predict_file(
    model_path: Path, data: Path, output: Path | None, keep: list[str], conventions: Conventions
) -> None:
    if (
        output
        and output.exists()
        and any(path.exists() and output.samefile(path) for path in (model_path, data))
    ):
        raise ValueError(f"writing the predictions to {output} would overwrite an input")
    estimator = load(model_path)
    needs = Needs(estimator.model_.learner.layout, estimator.model_.target_name, keep=keep)
    with ExitStack() as cleanup:
        source = open_source(data, needs, conventions, cleanup)
        file = cleanup.enter_context(replacing(output)) if output else sys.stdout.buffer
        with source.reading("Predicting") as parts:
            for index, part in enumerate(parts):
                results = _predict(estimator, part.X)
                kept = {
                    f"input_{name}" if name in results else name: cells.to_pylist()
                    for name, cells in part.kept.items()
                }
                file.write(
                    _as_csv(kept | results, with_header=index == 0, for_terminal=file.isatty())
                )


def _predict(estimator: BaseClassifier | BaseRegressor, X: Any) -> dict[str, list[Any]]:
    if isinstance(estimator, BaseClassifier):
        probabilities = estimator.predict_proba(X)
        return {
            "prediction": estimator.classes_[probabilities.argmax(axis=1)].tolist(),
            "confidence": probabilities.max(axis=1).round(4).tolist(),
        }
    results = {}
    for name, values in zip(
        ("prediction", "std"), estimator.predict(X, return_std=True), strict=True
    ):
        columns = values.reshape(len(values), -1).T
        for j, column in enumerate(columns.tolist()):
            results[name if len(columns) == 1 else f"{name}_{j}"] = [
                float(f"{value:.12g}") for value in column
            ]
    return results


def _as_csv(columns: dict[str, list[Any]], *, with_header: bool, for_terminal: bool) -> bytes:
    def as_text(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        cell = f"'{cell}" if _FORMULA.match(cell) else cell
        return printable(cell) if for_terminal else cell

    # In some Python releases the writer quotes only the line breaks in its own terminator.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    if with_header:
        writer.writerow(map(as_text, columns))
    writer.writerows(zip(*(map(as_text, cells) for cells in columns.values()), strict=True))
    return "".join(f"{line[:-2]}\n" for line in lines).encode()
