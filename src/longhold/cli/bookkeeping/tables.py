"""A table is known by its rows as the model reads them, whatever its name and format."""

from dataclasses import replace
from typing import Any

import numpy as np

from longhold.cli.bookkeeping.matching import (
    Match,
    find_entries,
    name_of,
    new_entry,
    settle_removals,
)
from longhold.cli.bookkeeping.plans import Plan, as_stretches
from longhold.cli.bookkeeping.traces import Trace
from longhold.estimators.ledger import Ledger, State
from longhold.estimators.model import Model

_PRESENT = [State.LEARNED, State.PUT_BACK]
_ABSENT = [State.TAKEN_OUT, State.FORGOTTEN]


def plan_learning(model: Model[Any], trace: Trace, name: str, *, again: bool) -> Plan:
    ledger = model.ledger
    entries, whole = settle_removals(ledger.tables, trace, name).copy(), (0, len(trace))
    removals = find_entries(entries, [State.TAKEN_OUT], trace, whole, name)
    if _is_empty(removals.rest):
        entries["state"][list(removals.found)] = State.PUT_BACK
        return _plan([whole], ledger, trace, entries)

    match = Match({}, whole) if again else find_entries(entries, _PRESENT, trace, whole, name)
    if _is_empty(match.rest):
        return _plan([], ledger, trace, entries)
    overlaps = _overlaps(entries, trace, match)
    if not again and len(shared := entries[overlaps & _are(entries, _PRESENT)]):
        raise ValueError(
            f"it shares rows with {name_of(shared[0])} as that was learned, and has not merely "
            "grown. Forget the earlier version first, or pass only the new rows; --again counts "
            "the shared rows twice"
        )
    is_outdated = overlaps & _are(entries, [State.FORGOTTEN])
    relearned = find_entries(entries, [State.FORGOTTEN], trace, match.rest, name).found
    is_outdated[list(relearned)] = True
    entry = new_entry(State.LEARNED, trace, match.rest, name)
    return _plan([match.rest], ledger, trace, np.concatenate([entries[~is_outdated], entry]))


def plan_forgetting(model: Model[Any], trace: Trace, name: str, *, again: bool) -> Plan:
    ledger = model.ledger
    entries, whole = settle_removals(ledger.tables, trace, name).copy(), (0, len(trace))
    match = find_entries(entries, _PRESENT if again else _PRESENT + _ABSENT, trace, whole, name)
    present = [index for index in match.found if entries["state"][index] in _PRESENT]
    learned = [index for index in present if entries["state"][index] == State.LEARNED]
    overlaps = _overlaps(entries, trace, match)
    # Beside rows that were learned as an input, the rest is most likely what it has grown by since.
    takes_rest = again or not present or (overlaps & _are(entries, _PRESENT)).any()
    if not again:
        _refuse_second_removal(entries, learned, overlaps)

    entries["state"][present], entries["name"][present] = State.TAKEN_OUT, b""
    entries["state"][learned] = State.FORGOTTEN
    if learned:  # rows that were put back may have gone with it
        entries = entries[~_are(entries, [State.PUT_BACK])]
    stretches = [match.found[index] for index in present]
    if takes_rest and not _is_empty(match.rest):
        stretches.append(match.rest)
        entries = np.concatenate([entries, new_entry(State.TAKEN_OUT, trace, match.rest, "")])
    return _plan(stretches, ledger, trace, entries)


def _refuse_second_removal(entries: np.ndarray, learned: list[int], overlaps: np.ndarray) -> None:
    """The ledger keeps no hash of a single row, so it cannot tell where removed rows came from."""
    still_present = entries["marks"][_are(entries, _PRESENT)]
    is_gone = _are(entries, _ABSENT) & ~np.isin(entries["marks"], still_present).all(axis=1)
    if (overlaps & is_gone).any():
        raise ValueError(
            "some of its rows are forgotten already; pass only the others, or --again if they were "
            "learned twice"
        )
    since = entries[min(learned, default=len(entries)) :]
    if n_rows := since["n_rows"][_are(since, [State.TAKEN_OUT])].sum():
        raise ValueError(
            "since it was learned, other files have taken out rows that may be its own "
            f"({n_rows:,} in all). If they are, remove them from it; if not, pass --again"
        )


def _overlaps(entries: np.ndarray, trace: Trace, match: Match) -> np.ndarray:
    """Which entries that were not found whole show in the rest of the table."""
    overlaps = trace.shows(entries["marks"], *match.rest)
    overlaps[list(match.found)] = False
    return overlaps


def _are(entries: np.ndarray, states: list[State]) -> np.ndarray:
    return np.isin(entries["state"], states)


def _is_empty(stretch: tuple[int, int]) -> bool:
    return stretch[0] == stretch[1]


def _plan(
    stretches: list[tuple[int, int]], ledger: Ledger, trace: Trace, entries: np.ndarray
) -> Plan:
    return Plan(as_stretches(stretches), replace(ledger, tables=entries), trace)
