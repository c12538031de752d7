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
    if not entry["marks"].any():  # another day could well bring the same rows
        entry["seal"] = trace.seal(*stretch)
    return entry


def find_entries(
    entries: np.ndarray, states: list[State], trace: Trace, stretch: tuple[int, int], name: str
) -> Match:
    """Peel entries off the front of the stretch, and then off its back."""
    shelf, found, (start, stop) = _Shelf(entries, states, trace), {}, stretch
    while taken := shelf.take(start, start + shelf.lengths_up_to(stop - start)):
        index, found[index] = taken
        start = found[index][1]
    while taken := shelf.take(stop - shelf.lengths_up_to(stop - start), stop):
        index, found[index] = taken
        stop = found[index][0]

    is_slight = start < stop and stretch[1] - stretch[0] - (stop - start) < _TOO_FEW_TO_TELL
    if is_slight and _stored(name) not in entries["name"][list(found)]:
        return Match({}, stretch)
    return Match(found, (start, stop))


class _Shelf:
    """The entries that have yet to be found. Each stands for its rows only once."""

    def __init__(self, entries: np.ndarray, states: list[State], trace: Trace) -> None:
        self._trace, self._by_hashes = trace, defaultdict(list)
        for rank, state in enumerate(states):
            for index in np.flatnonzero(entries["state"] == state).tolist():
                self._by_hashes[entries[["digest", "seal"]][index].item()].append((rank, index))
        self._digests, self._lengths = np.unique(entries["digest"]), np.unique(entries["n_rows"])

    def lengths_up_to(self, n_rows: int) -> np.ndarray:
        return self._lengths[self._lengths <= n_rows]

    def take(
        self, starts: np.ndarray | int, stops: np.ndarray | int
    ) -> tuple[int, tuple[int, int]] | None:
        """An entry for one of these stretches: of the earliest state, and then the longest."""
        starts, stops = np.broadcast_arrays(starts, stops)
        digests = self._trace.digests(starts, stops)
        is_known = self._digests.take(self._digests.searchsorted(digests), mode="clip") == digests
        fits = []
        for at in np.flatnonzero(is_known):
            start, stop, digest = int(starts[at]), int(stops[at]), int(digests[at])
            if waiting := self._by_hashes.get((digest, 0)) or self._by_hashes.get(
                (digest, self._trace.seal(start, stop))
            ):
                fits.append((waiting[0][0], start - stop, (start, stop), waiting))
        if not fits:
            return None
        *_, stretch, waiting = min(fits)
        return waiting.pop(0)[1], stretch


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
