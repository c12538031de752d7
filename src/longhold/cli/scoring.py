"""`longhold score`."""

import json
from pathlib import Path
from typing import Any

from longhold.cli.examples import Examples
from longhold.cli.methods import require_plain_rows
from longhold.cli.sources import Needs, open_sources
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import counted, report, report_table
from longhold.estimators import BaseClassifier, Estimator, load
from longhold.experiments.scores import ClassScore, QuantityScore
from longhold.files.conventions import Conventions


def score_file(
    model_path: Path, data: Path, target: str | None, as_json: bool, conventions: Conventions
) -> None:
    estimator = load(model_path)
    require_plain_rows(estimator)
    model = estimator.model_
    needs = Needs.of(model, target, is_labelled=True)
    with open_sources([data], needs, conventions) as (source,):
        examples, score = (
            Examples(source, model.learner, TargetReader(estimator)),
            new_score(estimator),
        )
        with examples.reading("Scoring", watches_ranges=True) as batches:
            for batch in batches:
                score.add(batch.y, estimator.predict(batch.X))

    summary = score.summary()
    if as_json:
        report(json.dumps(summary, default=str))
        return
    report(headline(summary))
    if "per_class" in summary:
        rows = [
            (
                entry["class"],
                f"{entry['rows']:,}",
                _figure(entry["recall"]),
                _figure(entry["precision"]),
            )
            for entry in summary["per_class"]
        ]
        report_table(["class", "rows", "recall", "precision"], rows)


def new_score(estimator: Estimator[Any]) -> ClassScore | QuantityScore:
    return ClassScore() if isinstance(estimator, BaseClassifier) else QuantityScore()


def headline(summary: dict[str, Any]) -> str:
    if "accuracy" in summary:
        figures = f"accuracy {_figure(summary['accuracy'])}"
    else:
        figures = (
            f"r2 {_figure(summary['r2'])}, mean absolute error {summary['mean_absolute_error']:.4g}"
        )
    return f"{figures} on {counted(summary['rows'], 'row')}"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"
