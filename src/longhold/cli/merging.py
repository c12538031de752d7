"""`longhold merge`."""

from pathlib import Path
from typing import Any

import numpy as np

from longhold import text
from longhold.cli.bookkeeping.models import adds_nothing, shared_input
from longhold.cli.sources.base import blaming
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import say
from longhold.cli.updating import save, updating
from longhold.estimators import Estimator, load
from longhold.estimators.labels import Labels
from longhold.estimators.merging import add_model, require_mergeable
from longhold.estimators.model import Model
from longhold.readouts import ExactReadout


def merge_files(out: Path, paths: list[Path], *, again: bool, overwrite: bool) -> None:
    with updating(out):
        merged = None
        for position, path in enumerate(paths):
            estimator = load(path)
            with blaming(path):
                require_mergeable(estimator, merged)
                if merged is None:
                    merged = estimator
                elif again or not any(map(path.samefile, paths[:position])):
                    merged = _joined(merged, estimator, path, again)
                else:
                    say(f"{path}: skipping it, as it is listed twice (--again counts it twice)")
        assert merged is not None
        if out.exists() and not any(map(out.samefile, paths)):
            old = load(out).model_  # so a file that is no model is never overwritten
            if not overwrite and not _is_superseded(old, merged.model_):
                raise ValueError(
                    f"{out} has learned or forgotten rows that these models have not; list it "
                    "among them, name a new file, or pass --overwrite"
                )
        save(merged, out)


def _joined(
    merged: Estimator[Any], estimator: Estimator[Any], path: Path, again: bool
) -> Estimator[Any]:
    ours, theirs = merged.model_, estimator.model_
    names = ours.target_name, theirs.target_name
    if len({text.fold(name) for name in names if name}) > 1:
        raise ValueError(f"it predicts {names[1]!r}, and an earlier model {names[0]!r}")
    if not again and (shared := shared_input(theirs.ledger, ours.ledger)):
        if adds_nothing(theirs, ours.ledger):
            say(f"{path}: skipping it, as the earlier models hold all its rows")
            return merged
        if adds_nothing(ours, theirs.ledger):
            say(f"{path}: it holds all the rows of the earlier models, so they are skipped")
            return estimator
        raise ValueError(
            f"it shares {shared} with an earlier model. Forget that in one of them first; "
            "--again counts the shared rows twice"
        )
    if isinstance(theirs.targets, Labels):  # as if one model had read all the files
        theirs.targets = Labels(tuple(map(TargetReader(merged).label_for, theirs.targets.classes)))
    add_model(ours, theirs)
    return merged


def _is_superseded(old: Model[Any], new: Model[Any]) -> bool:
    a, b = old.learner.readout, new.learner.readout
    if (
        isinstance(a, ExactReadout)
        and isinstance(b, ExactReadout)
        and np.array_equal(a.sums.cross, b.sums.cross)
    ):
        return True
    return adds_nothing(old, new.ledger, or_forgotten=True)
