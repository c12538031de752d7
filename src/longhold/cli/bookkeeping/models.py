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
    """Whether all that `model` has learned, and had taken out, is in the other ledger too."""
    ledger = model.ledger
    states = [State.LEARNED, State.FORGOTTEN] if or_forgotten else [State.LEARNED]
    images = np.r_[to.images, to.forgotten_images] if or_forgotten else to.images
    return bool(
        model.ledger_is_complete
        and are_among(_keys(ledger.entries(State.LEARNED)), _keys(to.entries(*states))).all()
        and are_among(
            _keys(ledger.entries(State.TAKEN_OUT)), _keys(to.entries(State.TAKEN_OUT))
        ).all()
        and are_among(ledger.images, images).all()
    )


def _keys(entries: np.ndarray) -> np.ndarray:
    return entries["digest"] ^ entries["seal"]
