"""`longhold learn`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longhold.cli.bookkeeping.plans import Plan
from longhold.cli.bookkeeping.traces import Trace
from longhold.cli.creating import Request, create, refuse_conflicts
from longhold.cli.examples import Batch, Examples
from longhold.cli.methods import require_plain_rows
from longhold.cli.scoring import headline, score_examples
from longhold.cli.sources import open_sources
from longhold.cli.sources.base import blaming
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import counted, report, say
from longhold.cli.updating import save, updating
from longhold.estimators import BaseClassifier, Estimator, load
from longhold.files.tables import Conventions


class Terms(NamedTuple):
    """The options that may differ from one `learn` to the next."""

    class_weight: list[str]
    min_score: float | None
    again: bool


def learn_files(
    model_path: Path, data: list[Path], request: Request, terms: Terms, conventions: Conventions
) -> None:
    """Nothing is saved unless every file was learned."""
    if terms.min_score is not None and not terms.min_score <= 1:
        raise ValueError("--min-score is an accuracy or an r2, and so at most 1")
    class_weight = _parse_class_weight(terms.class_weight)
    with updating(model_path):
        estimator = load(model_path) if model_path.exists() else None
        if estimator is not None:
            require_plain_rows(estimator)
            refuse_conflicts(estimator, request)
        needs = request.needs(estimator)
        with open_sources(data, needs, conventions) as sources:
            estimator = estimator or create(sources, request)
            estimator.model_.target_name = needs.target
            if class_weight and not isinstance(estimator, BaseClassifier):
                raise ValueError("--class-weight needs classes, and this target is a quantity")
            targets, n_before = TargetReader(estimator), estimator.n_samples_seen_
            for source in sources:
                examples = Examples(source, estimator.model_.learner, targets)
                _learn_new_rows(estimator, examples, terms)

        if isinstance(class_weight, dict):
            class_weight = {
                _known_label(estimator, targets, name): weight
                for name, weight in class_weight.items()
            }
        if class_weight:
            estimator.set_params(class_weight=class_weight)
        if class_weight or estimator.n_samples_seen_ > n_before:
            save(estimator, model_path)


def _learn_new_rows(estimator: Estimator[Any], examples: Examples, terms: Terms) -> None:
    before, has_learned = estimator.model_, estimator.n_samples_seen_ > 0

    def plan_for(trace: Trace) -> Plan:
        with blaming(examples.name):
            return examples.bookkeeping.plan_learning(
                before, trace, examples.name, again=terms.again
            )

    def learn(batch: Batch) -> np.ndarray:
        # One pass over a small or sorted file would teach a network little.
        getattr(estimator, "practise", estimator.partial_fit)(batch.X, batch.y)
        return batch.for_trace()

    # All rows are new to a model that has none, so it can do without a pass to look them up.
    plan = plan_for(examples.trace()) if has_learned else None
    if plan is not None:
        if n_known := len(plan.trace) - plan.n_rows:
            say(
                f"{examples.name}: skipping {counted(n_known, 'row')} learned before, which leaves "
                f"{plan.n_rows:,} (--again learns them twice)"
            )
        if not plan.n_rows:
            return
        _require_score(examples.name, score_examples(estimator, examples, plan), terms.min_score)
    with examples.reading("Learning", plan, watches_ranges=not has_learned) as batches:
        trace = Trace(map(learn, batches))
    estimator.model_.ledger = (plan or plan_for(trace)).ledger


def _require_score(name: str, summary: dict[str, Any], least: float | None) -> None:
    report(f"{name}: {headline(summary)} before learning")
    score = summary.get("accuracy", summary.get("r2"))
    if least is None:
        return
    if score is None:
        raise ValueError(
            f"{name}: its targets are all equal, so it has no r2 for --min-score to judge; "
            "the model is unchanged"
        )
    if not score >= least:
        raise ValueError(
            f"{name}: the score {score:.4f} is below --min-score {least:g}; the model is unchanged"
        )


def _parse_class_weight(options: list[str]) -> dict[str, float] | str:
    if options == ["balanced"]:
        return "balanced"
    weights = {}
    for pair in _pairs(options):
        label, _, weight = pair.rpartition("=")
        if not label or not weight.strip().replace(".", "", 1).isdecimal():
            raise ValueError(f"--class-weight takes balanced or LABEL=WEIGHT, not {pair!r}")
        weights[label] = float(weight)
    return weights


def _pairs(options: list[str]) -> Iterator[str]:
    for option in options:
        pieces = option.split(",")
        yield from pieces if all("=" in piece for piece in pieces) else [option]


def _known_label(estimator: BaseClassifier, targets: TargetReader, name: str) -> Any:
    label = targets.label_for(name)
    if label not in estimator.model_.targets.position:
        say(f"--class-weight names {name!r}, a class that the model has not met yet.")
    return label
