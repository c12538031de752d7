"""`longhold learn`."""

import copy
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longhold.cli.batches import Batch
from longhold.cli.bookkeeping.plans import Selection
from longhold.cli.bookkeeping.traces import Trace
from longhold.cli.class_weights import parse_class_weight, set_class_weight
from longhold.cli.creating import create
from longhold.cli.examples import Examples
from longhold.cli.methods import require_plain_rows
from longhold.cli.requests import Request, follow_encoder, refuse_conflicts
from longhold.cli.scoring import headline, new_score
from longhold.cli.sources import open_sources
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import report
from longhold.cli.updating import save, updating
from longhold.estimators import BaseClassifier, Estimator, load
from longhold.files.conventions import Conventions


class Terms(NamedTuple):
    """The options that may differ from one `learn` to the next."""

    class_weight: list[str]
    min_score: float | None
    again: bool
    scheduler: str | None = None


def learn_files(
    model_path: Path, data: list[Path], request: Request, terms: Terms, conventions: Conventions
) -> None:
    """Nothing is saved unless every file was learned."""
    if terms.min_score is not None and not terms.min_score <= 1:
        raise ValueError("--min-score is an accuracy or an r2, and so at most 1")
    if terms.min_score is not None and terms.scheduler:
        raise ValueError(
            "--scheduler scores no file, so --min-score cannot work; use `score` first"
        )
    class_weight = parse_class_weight(terms.class_weight)
    with updating(model_path):
        estimator = load(model_path) if model_path.exists() else None
        if estimator is not None:
            require_plain_rows(estimator)
            refuse_conflicts(estimator, request)
        has_moved = estimator is not None and follow_encoder(estimator, request)
        needs = request.needs(estimator)
        with open_sources(data, needs, conventions) as sources, ExitStack() as cleanup:
            cluster = None
            if terms.scheduler:
                from longhold.cli.distributing import Cluster
                from longhold.cluster import connected

                client = cleanup.enter_context(connected(terms.scheduler))
                cluster = Cluster(client, data, sources, needs, conventions)
            if estimator is None:
                estimator = cluster.create(request) if cluster else create(sources, request)
            estimator.model_.target_name = needs.target
            if class_weight and not isinstance(estimator, BaseClassifier):
                raise ValueError("--class-weight needs classes, and this target is a quantity")
            targets, n_before = TargetReader(estimator), estimator.n_samples_seen_
            if cluster:
                cluster.learn(estimator, targets, again=terms.again)
            else:
                for source in sources:
                    examples = Examples(source, estimator.model_.learner, targets)
                    _learn_new_rows(estimator, examples, terms)

        if class_weight:
            set_class_weight(estimator, targets, class_weight)
        if class_weight or has_moved or estimator.n_samples_seen_ > n_before:
            save(estimator, model_path)


def _learn_new_rows(estimator: Estimator[Any], examples: Examples, terms: Terms) -> None:
    before = estimator.model_
    if estimator.n_samples_seen_:
        plan = examples.plan_learning(before, examples.trace(), terms.again)
        if not plan.n_rows:
            return
        summary = _score_and_learn(estimator, examples, plan.selection)
        _require_score(examples.name, summary, terms.min_score)
    else:  # all rows are new, so there is no need of a pass to look them up
        plan = examples.plan_learning(before, _trace_and_learn(estimator, examples), terms.again)
    estimator.model_.ledger = plan.ledger


def _trace_and_learn(estimator: Estimator[Any], examples: Examples) -> Trace:
    def learn(batch: Batch) -> np.ndarray:
        batch.teach(estimator)
        return batch.for_trace()

    with examples.reading("Learning", watches_ranges=True) as batches:
        return Trace(map(learn, batches))


def _score_and_learn(
    estimator: Estimator[Any], examples: Examples, selection: Selection
) -> dict[str, Any]:
    """One pass does both: a copy learns, while the model as it was predicts."""
    earlier, score = copy.copy(estimator), new_score(estimator)
    estimator.model_ = replace(estimator.model_, learner=estimator.model_.learner.copy())
    with examples.reading("Learning", selection, watches_ranges=True) as batches:
        for batch in batches:
            batch.teach(estimator, lambda X, y: score.add(y, earlier.predict(X)))
    return score.summary()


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
