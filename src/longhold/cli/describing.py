"""`longhold info`."""

import json
from pathlib import Path
from typing import Any

from longhold.cli.bookkeeping.matching import name_of
from longhold.cli.methods import method_of
from longhold.cli.terminal import listing, report
from longhold.estimators import BaseClassifier, Estimator, load
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.embedding import encoder_of
from longhold.estimators.labels import Labels
from longhold.estimators.ledger import State
from longhold.estimators.parts import Layout
from longhold.estimators.texts import Texts


def describe_model(model_path: Path, as_json: bool) -> None:
    estimator = load(model_path)
    model, learner = estimator.model_, estimator.model_.learner
    class_weight = getattr(estimator, "class_weight", None)
    if isinstance(class_weight, dict):
        class_weight = {str(label): weight for label, weight in class_weight.items()}
    encoder = encoder_of(learner)
    facts = {
        "task": task_of(estimator),
        "method": method_of(estimator),
        "target": model.target_name,
        "rows": learner.n_rows,
        "classes": list(model.targets.classes) if isinstance(model.targets, Labels) else [],
        "class_weight": class_weight,
        "drift": getattr(estimator, "drift", False),
        "expansion": type(learner.expansion).__name__.lower(),
        "encoder": encoder and encoder.name,
        "width": learner.expansion.width,
        "warming_up": learner.held is not None,
        "files": list(dict.fromkeys(map(name_of, model.ledger.entries(State.LEARNED)))),
    }
    if as_json:
        report(json.dumps(facts | {"columns": _kinds_by_name(learner.layout)}, default=str))
        return
    for name, value in (facts | {"inputs": describe_inputs(learner.layout)}).items():
        if value not in (None, []):
            report(f"{name:13}{listing(value) if isinstance(value, list) else value}")


def task_of(estimator: Estimator[Any]) -> str:
    return "classification" if isinstance(estimator, BaseClassifier) else "regression"


def describe_inputs(layout: Layout) -> str:
    columns = _kinds_by_name(layout)
    if isinstance(layout, Texts):
        return f"{listing(list(columns), 6)} (text)"
    names = {kind: [name for name in columns if columns[name] is kind] for kind in Kind}
    return (
        "; ".join(f"{listing(names[kind], 6)} ({kind})" for kind in Kind if names[kind]) or "images"
    )


def _kinds_by_name(layout: Layout) -> dict[str, Kind]:
    if not isinstance(layout, Columns):
        return {}
    return dict(zip(layout.names or map(str, range(len(layout.kinds))), layout.kinds, strict=True))
