"""Each image is an input of its own, so a folder may change in any way."""

from dataclasses import replace
from typing import Any

import numpy as np

from longhold.cli.bookkeeping.plans import Plan, are_among
from longhold.cli.bookkeeping.traces import Trace
from longhold.estimators.model import Model
from longhold.readouts.plausibility import NeverLearnedError


def plan_learning(model: Model[Any], trace: Trace, name: str, *, again: bool) -> Plan:
    ledger = model.ledger
    digests = trace.hashes(0, len(trace))
    is_new = again | ~are_among(digests, ledger.images)
    images = np.r_[ledger.images, digests[is_new]]
    forgotten = ledger.forgotten_images[~are_among(ledger.forgotten_images, digests[is_new])]
    return Plan(
        _stretches_of(is_new), replace(ledger, images=images, forgotten_images=forgotten), trace
    )


def plan_forgetting(model: Model[Any], trace: Trace, name: str, *, again: bool) -> Plan:
    ledger = model.ledger
    digests = trace.hashes(0, len(trace))
    is_learned = are_among(digests, ledger.images)
    is_unknown = ~are_among(digests, np.r_[ledger.images, ledger.forgotten_images])
    if model.ledger_is_complete and is_unknown.any() and not again:
        raise NeverLearnedError(f"{is_unknown.sum():,} of the images are not among the learned")
    is_chosen = again | is_learned | is_unknown
    images = ledger.images[~are_among(ledger.images, digests)]
    forgotten = np.r_[ledger.forgotten_images, digests[is_chosen]]
    return Plan(
        _stretches_of(is_chosen), replace(ledger, images=images, forgotten_images=forgotten), trace
    )


def _stretches_of(is_chosen: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(np.r_[False, is_chosen, False])).reshape(-1, 2)
