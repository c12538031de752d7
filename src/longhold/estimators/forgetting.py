"""Take rows back out of a model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from longhold.codes import Code
from longhold.estimators.labels import Labels
from longhold.estimators.learner import Batch, Learner
from longhold.estimators.model import Model, Targets
from longhold.estimators.weights import read_weights
from longhold.hashing import canonical
from longhold.readouts import AdaptiveReadout, ExactReadout
from longhold.readouts.plausibility import NeverLearnedError, find_emptied


def exact_readout(learner: Learner, verb: str) -> ExactReadout:
    """Only sums can be added and subtracted."""
    if isinstance(learner.readout, ExactReadout):
        return learner.readout
    kind = "model with drift=True" if isinstance(learner.readout, AdaptiveReadout) else "network"
    raise ValueError(
        f"a {kind} cannot {verb}: it depends on the order of its rows, and keeps no sums of them; "
        "the default model can"
    )


def forget_batches(
    model: Model[Targets], batches: Iterable[tuple[Any, Any, Any]]
) -> Model[Targets]:
    """The model without each `(X, y, sample_weight)`. On an error, `model` is as it was."""
    before = exact_readout(model.learner, "forget").sums.squares
    if not model.learner.n_rows:
        raise NeverLearnedError("the model holds no rows")
    chunks = (chunk for batch in batches for chunk in _read(model, *batch))
    if model.learner.held is None:
        learner = _subtract(model.learner, chunks, are_classes=isinstance(model.targets, Labels))
    else:
        learner = _start_again(model.learner, model.learner.held, chunks)

    readout = exact_readout(learner, "forget")
    *is_emptied, is_blank = find_emptied(before, readout.sums.squares)
    if is_blank:
        return Model(learner.blank(), type(model.targets)(), model.target_name)
    targets = model.targets
    if isinstance(targets, Labels) and any(is_emptied):
        gone = np.flatnonzero(is_emptied)
        targets = Labels(tuple(np.delete(np.array(targets.classes, object), gone)))
        readout.delete_outputs(gone)
        learner.totals = np.delete(learner.totals, gone)
        if (held := learner.held) is not None:
            learner.held = held._replace(targets=np.delete(held.targets, gone, axis=1))
    return replace(model, learner=learner, targets=targets)


def _read(model: Model[Targets], X: Any, y: Any, sample_weight: Any) -> Iterator[Batch]:
    if y is None:
        raise ValueError("forgetting requires y to be passed, but the target y is None")
    rows = model.learner.layout.read(X)
    weights = read_weights(sample_weight, len(rows))
    targets, values = model.targets.absorb(y, weights)
    if isinstance(targets, Labels) and targets is not model.targets:
        unknown = next(label for label in targets.classes if label not in model.targets.position)
        raise NeverLearnedError(f"the model has no class {unknown!r}")
    for chunk in model.learner.chunks(len(rows), targets.n_outputs):
        yield Batch(rows[chunk], targets.to_targets(values[chunk]), weights[chunk])


def _subtract(learner: Learner, chunks: Iterator[Batch], *, are_classes: bool) -> Learner:
    readout, n_rows = exact_readout(learner, "forget"), learner.n_rows

    def encoded() -> Iterator[tuple[Code, np.ndarray, np.ndarray]]:
        nonlocal n_rows
        for rows, targets, weights in chunks:
            n_rows -= int(np.count_nonzero(weights))
            yield learner.expansion.encode(rows), targets, weights

    readout.forget(encoded(), are_classes=are_classes)
    # A row of weight 3 may leave as three rows of weight 1, so the count can run out early.
    return replace(learner, totals=readout.sums.totals[:-1].copy(), n_rows=max(n_rows, 1))


def _start_again(learner: Learner, held: Batch, chunks: Iterator[Batch]) -> Learner:
    """During the warm-up the rows are at hand, so even the calibration can forget them."""
    positions = defaultdict(list)
    for position, key in enumerate(_keys(held)):
        positions[key].append(position)
    weights = held.weights.copy()
    for chunk in chunks:
        for key, weight in zip(_keys(chunk), chunk.weights, strict=True):
            owed = weight
            for position in reversed(positions.get(key, [])):
                taken = min(owed, weights[position])
                weights[position] -= taken
                owed -= taken
            if weight and not find_emptied(weight, owed):
                raise NeverLearnedError("they are not among the rows that the warm-up holds")

    fresh = learner.blank()
    fresh.insert_outputs(np.zeros(len(learner.totals), int))
    fresh.learn(held._replace(weights=weights).take(~find_emptied(held.weights, weights)))
    return fresh


def _keys(batch: Batch) -> list[bytes]:
    return [row.tobytes() for row in canonical(np.c_[batch.rows, batch.targets])]
