"""Join models that were trained apart."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError

from longhold.encoders import Encoder
from longhold.estimators.base import Estimator
from longhold.estimators.columns import Columns
from longhold.estimators.embedding import encoder_of
from longhold.estimators.forgetting import exact_readout
from longhold.estimators.learner import WARM_UP_ROWS
from longhold.estimators.model import Model
from longhold.estimators.parts import Layout
from longhold.records import RECORDS, parts_of

Mergeable = TypeVar("Mergeable", bound=Estimator[Any])

_REMEDY = (
    "start them all from one calibration: copies of a file from `longhold calibrate`, "
    "or in Python, blank() of one calibrated model"
)


def merge(models: Iterable[Mergeable]) -> Mergeable:
    """A new model, as if one had learned the rows of all. It has the first one's settings.

    The models must share one calibration. They are left as they were, and are read one at a time.

    Examples
    --------
    >>> from longhold import Classifier
    >>> start = Classifier().calibrate([[0.0], [5.0], [10.0]])
    >>> north = start.blank().partial_fit([[1.0], [2.0]], ["cold", "cold"])
    >>> south = start.blank().partial_fit([[8.0], [9.0]], ["warm", "warm"])
    >>> merge([north, south]).predict([[1.5], [8.5]]).tolist()
    ['cold', 'warm']
    """
    merged = None
    for estimator in models:
        require_mergeable(estimator, merged)
        if merged is None:
            merged = estimator.blank()
        add_model(merged.model_, estimator.model_)
    if merged is None:
        raise ValueError("there are no models to merge")
    return merged


def require_mergeable(estimator: Estimator[Any], other: Estimator[Any] | None = None) -> None:
    """Say why `estimator` cannot merge at all, or not with `other`, which can."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"only Longhold's models can merge, not a {type(estimator).__name__}")
    if not hasattr(estimator, "model_"):
        raise NotFittedError(f"a model that has no calibration cannot merge; {_REMEDY}")
    try:
        exact_readout(estimator.model_.learner, "merge")
    except ValueError as error:
        raise ValueError(f"{error}, if you {_REMEDY}") from None
    if estimator.model_.learner.held is not None:
        raise ValueError(
            f"a model cannot merge while it calibrates on its own first {WARM_UP_ROWS} rows; "
            f"{_REMEDY}"
        )
    if other is not None and (reason := _difference(other.model_, estimator.model_)):
        raise ValueError(f"the models cannot merge, since {reason}; {_REMEDY}")


def _difference(first: Model[Any], second: Model[Any]) -> str | None:
    a, b = first.learner, second.learner
    if type(first.targets) is not type(second.targets):
        return "one predicts classes and one a quantity"
    if not _read_alike(a.layout, b.layout):
        return "their inputs differ in name, order or kind"
    if _are_equal(a.expansion, b.expansion):
        return None
    if a.recipe.seed != b.recipe.seed:
        return f"their seeds differ ({a.recipe.seed} and {b.recipe.seed})"
    if type(a.expansion) is not type(b.expansion):
        return "their expansions differ"
    if encoder_of(a) != encoder_of(b):
        return "their encoders differ"
    if a.expansion.width != b.expansion.width:
        return f"their sizes differ (the widths are {a.expansion.width} and {b.expansion.width})"
    return "each has a calibration of its own"


def _read_alike(a: Layout, b: Layout) -> bool:
    if isinstance(a, Columns) and isinstance(b, Columns) and None in (a.names, b.names):
        return a.kinds == b.kinds
    return a == b


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, Encoder):  # each site may keep it in a place of its own
        return a == b
    if type(a) is type(b) and type(a) in RECORDS.values():
        return all(map(_are_equal, parts_of(a).values(), parts_of(b).values()))
    return type(a) is type(b) and np.array_equal(a, b)


def add_model(model: Model[Any], other: Model[Any]) -> None:
    """In place, for models that `require_mergeable` has passed."""
    learner = model.learner
    targets, places, offsets = model.targets.joined(other.targets)
    learner.insert_outputs(targets.insertions(model.targets))
    readout = exact_readout(learner, "merge")
    readout.add_sums(exact_readout(other.learner, "merge").sums, places, offsets)
    learner.totals = readout.sums.totals[:-1].copy()
    learner.n_rows += other.learner.n_rows
    model.targets, model.ledger = targets, model.ledger + other.ledger
    model.target_name = model.target_name or other.target_name
