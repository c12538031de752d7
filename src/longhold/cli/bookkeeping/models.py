"""What the ledgers of two models have in common."""

from typing import Any

import numpy as np

from longhold.cli.bookkeeping.matching import name_of
from longhold.cli.bookkeeping.plans import are_among
from longhold.cli.terminal import counted
from longhold.estimators.ledger import Ledger, State
from longhold.estimators.model import Model


def shared_input(first: Ledger, second: Ledger) -> str | None:
    """The name of something that both have learned, in whole or in part."""
    ours, theirs = first.entries(State.LEARNED), second.entries(State.LEARNED)
    has_mark = (np.isin(ours["marks"], theirs["marks"]) & (ours["marks"] != 0)).any(axis=1)
    if len(shared := ours[has_mark | np.isin(_keys(ours), _keys(theirs))]):
        return name_of(shared[0])
    n_images = int(are_among(first.images, second.images).sum())
    return counted(n_images, "image") if n_images else None


def adds_nothing(model: Model[Any], to: Ledger, *, or_forgotten: bool = False) -> bool:
    """Whether the other ledger has all that `model` has learned, and none that it has forgotten."""
    ledger = model.ledger
    known = np.r_[_learned(to), _forgotten(to)] if or_forgotten else _learned(to)
    taken_out = (_keys(each.entries(State.TAKEN_OUT)) for each in (ledger, to))
    return bool(
        model.ledger_is_complete
        and are_among(_learned(ledger), known).all()
        and are_among(*taken_out).all()
        and not np.isin(np.setdiff1d(_forgotten(ledger), _learned(ledger)), _learned(to)).any()
    )


def _learned(ledger: Ledger) -> np.ndarray:
    return np.r_[_keys(ledger.entries(State.LEARNED)), ledger.images]


def _forgotten(ledger: Ledger) -> np.ndarray:
    return np.r_[_keys(ledger.entries(State.FORGOTTEN)), ledger.forgotten_images]


def _keys(entries: np.ndarray) -> np.ndarray:
    return entries["digest"] ^ entries["seal"]
