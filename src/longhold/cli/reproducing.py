"""`longhold reproduce`."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from longhold.cli.terminal import progress_bar, report, report_table, say
from longhold.experiments.catalogue import experiment_named, names_for
from longhold.experiments.curves import plot_curves
from longhold.experiments.reproduction import Experiment, Result, as_document, reproduce


def reproduce_named(
    request: str, n_runs: int | None, data: Path | None, output: Path, n_workers: int | None
) -> None:
    names = names_for(request)
    output.mkdir(parents=True, exist_ok=True)
    for name in names:
        try:
            experiment = experiment_named(name)
        except ImportError as error:  # of an extra, and it says which
            if len(names) == 1:
                raise ValueError(str(error)) from None
            say(f"Skipping {name}: {error}")
            continue
        with progress_bar(name, experiment.n_jobs(n_runs or experiment.n_runs)) as advance:
            results = reproduce(
                experiment,
                n_runs=n_runs,
                folder=data,
                n_workers=n_workers or -1,
                advance=lambda: advance(1),
            )
        _print(experiment, results)
        _save(experiment, results, data, output / name)


def _print(experiment: Experiment, results: list[Result]) -> None:
    report(experiment.title)
    report(f"{experiment.measure}, with a 95% interval. Columns: {experiment.axis.lower()}.")
    rows = [row for result in results for row in _rows(experiment, result)]
    report_table(["method", "runs", *map(str, experiment.points)], rows)
    report("")


def _rows(experiment: Experiment, result: Result) -> Iterator[list[str]]:
    figures = [
        f"{mean:.3f}" + ("" if math.isnan(margin) else f" ±{margin:.3f}")
        for mean, margin in zip(result.means, result.margins, strict=True)
    ]
    yield [result.label, str(len(result.scores)), *figures]
    if published := result.method.published:
        yield [
            "  published",
            "",
            *(f"{published[p]:.3f}" if p in published else "" for p in experiment.points),
        ]


def _save(experiment: Experiment, results: list[Result], data: Path | None, stem: Path) -> None:
    document = stem.with_name(f"{stem.name}.json")
    document.write_text(json.dumps(as_document(experiment, results), indent=1))
    figures = {stem.name: plot_curves(experiment, results)}
    if experiment.figures:
        loaded = experiment.load(data, False)
        figures |= {name: draw(loaded) for name, draw in experiment.figures.items()}
    for name, figure in figures.items():
        figure.savefig(stem.with_name(f"{name}.png"), dpi=130)
    say(
        f"Saved {document.name} and {', '.join(f'{name}.png' for name in figures)} in {stem.parent}"
    )
