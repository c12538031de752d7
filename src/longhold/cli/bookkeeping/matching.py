"""Find a ledger's entries at the two ends of a table, which is where a file grows."""

from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from longhold.cli.bookkeeping.traces import Trace
from longhold.estimators.ledger import ENTRY, State

_TOO_FEW_TO_TELL = 8  # rows, with which an unrelated file may well begin


class Match(NamedTuple):
    found: dict[int, tuple[int, int]]  # for each entry that was found, its stretch of rows
    rest: tuple[int, int]  # the stretch between those at the two ends


def new_entry(state: State, trace: Trace, stretch: tuple[int, int], name: str) -> np.ndarray:
    entry = np.zeros(1, ENTRY)
    entry["state"], entry["n_rows"] = state, stretch[1] - stretch[0]
    entry["digest"], entry["marks"] = trace.digests(*stretch), trace.marks(*stretch)
    entry["name"] = _stored(name)
    return entry


def find_entries(
    entries: np.ndarray, states: list[State], trace: Trace, stretch: tuple[int, int], name: str
) -> Match:
    """Where several fit, the one whose state comes first in `states` wins, and then the longest."""
    unused = defaultdict(list)
    for rank, state in enumerate(states):
        for index in np.flatnonzero(entries["state"] == state).tolist():
            unused[int(entries["digest"][index])].append(
                (rank, -int(entries["n_rows"][index]), index)
            )
    digests = np.array(sorted(unused), np.uint64)
    all_lengths = np.unique(entries["n_rows"])

    found, (start, stop) = {}, stretch
    for is_front in (True, False) if unused else ():
        while len(lengths := all_lengths[all_lengths <= stop - start]):
            sums = (
                trace.digests(start, start + lengths)
                if is_front
                else trace.digests(stop - lengths, stop)
            )
            hits = sums[digests.take(digests.searchsorted(sums), mode="clip") == sums].tolist()
            fits = [(unused[digest][0], digest) for digest in hits if unused[digest]]
            if not fits:
                break
            index = unused[min(fits)[1]].pop(0)[2]
            length = int(entries["n_rows"][index])
            found[index] = (start, start + length) if is_front else (stop - length, stop)
            start, stop = (start + length, stop) if is_front else (start, stop - length)

    is_slight = start < stop and stretch[1] - stretch[0] - (stop - start) < _TOO_FEW_TO_TELL
    if is_slight and _stored(name) not in entries["name"][list(found)]:
        return Match({}, stretch)
    return Match(found, (start, stop))


def settle_removals(entries: np.ndarray, trace: Trace, name: str) -> np.ndarray:
    """If the table begins as a learned one less the rows taken out since, enter it as that."""
    learned = np.flatnonzero(entries["state"] == State.LEARNED)
    taken_out = np.flatnonzero(entries["state"] == State.TAKEN_OUT)
    namesakes = learned[entries["name"][learned] == _stored(name)]
    n_rows = np.r_[entries["n_rows"][learned], entries["n_rows"][namesakes].sum()]
    digests = np.r_[entries["digest"][learned], entries["digest"][namesakes].sum()]

    for first in range(len(taken_out)):
        for removals in taken_out[first:], taken_out[first : first + 1]:
            ends = (n_rows - entries["n_rows"][removals].sum()).clip(0, len(trace))
            fits = (ends > 0) & (
                trace.digests(0, ends) + entries["digest"][removals].sum() == digests
            )
            if fits.any():
                which = int(fits.argmax())
                originals = learned[which : which + 1] if which < len(learned) else namesakes
                entries = entries.copy()
                entries["state"][removals] = State.FORGOTTEN
                entries[originals[:1]] = new_entry(State.LEARNED, trace, (0, ends[which]), name)
                return np.delete(entries, originals[1:])
    return entries


def name_of(entry: np.void) -> str:
    return entry["name"].decode(errors="replace") or "an input"


def _stored(name: str) -> bytes:
    """Without its folders, which are nobody else's business."""
    return PurePath(name).name.encode(errors="replace")[: ENTRY["name"].itemsize]
