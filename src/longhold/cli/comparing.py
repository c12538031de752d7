"""`longhold compare`."""

import warnings
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from longhold.cli.creating import Survey
from longhold.cli.examples import Examples
from longhold.cli.requests import Request
from longhold.cli.sources import open_sources
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import printable, progress_bar, report, report_table, say
from longhold.estimators.learner import take
from longhold.experiments.comparison import Comparison, advise, plot_replays
from longhold.files.conventions import Conventions
from longhold.files.replacing import replacing

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_N_STRETCHES = 20
_MOST_IMAGES = 5_000


def compare_file(
    data: Path, request: Request, plot: Path, most_rows: int | None, conventions: Conventions
) -> None:
    if plot.suffix.lower() not in _PLOT_FORMATS or not plot.parent.is_dir():
        raise ValueError(
            f"the plot must be a {', '.join(_PLOT_FORMATS)} file in an existing folder"
        )
    with open_sources([data], request.needs(None), conventions) as (source,):
        survey = Survey(request)
        survey.add(source)
        estimator = survey.new_model("Comparing methods for")
        learner, targets = estimator.model_.learner, TargetReader(estimator)
        most_rows = most_rows or (_MOST_IMAGES if data.is_dir() else 10 * _MOST_IMAGES)
        rows, y = _read(Examples(source, learner, targets), most_rows)

    replays = {}
    comparison = Comparison(learner.layout, rows, y, targets.is_quantity, request.size)
    with progress_bar("Comparing", None) as advance:
        for name, replay in comparison.replays():
            replays[name] = replay
            advance(1)

    form, second = (".3f", "low to high") if targets.is_quantity else (".1%", "class by class")
    report(f"{'R2' if targets.is_quantity else 'Accuracy'} on {len(y):,} rows:")
    report_table(
        ["method", "in order", second],
        [(name, f"{it.in_order:{form}}", f"{it.by_class:{form}}") for name, it in replays.items()],
    )
    report(advise(replays))
    figure = plot_replays(replays, printable(Path(source.name).name), targets.is_quantity)
    with replacing(plot) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font may lack a letter of the file's name
        figure.savefig(file, format=plot.suffix[1:].lower(), dpi=150)
    say(f"Saved the plot as {plot}")


def _read(examples: Examples, most_rows: int) -> tuple[Any, np.ndarray]:
    """Of a long file, stretches from all over it, so that both its drift and its runs remain."""
    with examples.reading("Counting") as batches:
        n_rows = sum(len(batch.y) for batch in batches)
    if n_rows > most_rows:
        say(f"Replaying about {most_rows:,} of the {n_rows:,} rows (--rows changes that).")
    n_stretches = _N_STRETCHES if examples.is_table else most_rows  # images come sorted by class
    parts, labels, start = [], [], 0
    with examples.reading("Reading") as batches:
        for batch in batches:
            numbers = start + np.arange(len(batch.y))
            chosen = np.flatnonzero(numbers * n_stretches % n_rows < most_rows)
            start += len(numbers)
            if len(chosen):
                parts.append(take(batch.rows, chosen))
                labels.append(batch.y[chosen])
    rows = np.concatenate(parts) if examples.is_table else [*chain(*parts)]
    return rows, np.concatenate(labels)
