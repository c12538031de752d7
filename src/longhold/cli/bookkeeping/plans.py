"""The outcome of looking a source up in a ledger."""

from typing import NamedTuple

import numpy as np

from longhold.cli.bookkeeping.traces import Trace
from longhold.estimators.ledger import Ledger


class Selection(NamedTuple):
    """The rows of a source that count."""

    stretches: np.ndarray  # (n, 2) where they start and stop, in order
    digest: int

    def includes(self, rows: np.ndarray) -> np.ndarray:
        return self.stretches.ravel().searchsorted(rows, side="right") % 2 == 1


class Plan(NamedTuple):
    stretches: np.ndarray  # as in `Selection`
    ledger: Ledger  # as it will be afterwards
    trace: Trace  # of all the rows, chosen or not

    @property
    def n_rows(self) -> int:
        return int(np.diff(self.stretches).sum())

    @property
    def selection(self) -> Selection:
        return Selection(self.stretches, int(self.trace.digests(*self.stretches.T).sum()))


def as_stretches(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.array(sorted(pair for pair in pairs if pair[0] < pair[1]), int).reshape(-1, 2)


def are_among(digests: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Like `np.isin`, but each of `known` answers for only one of `digests`."""
    order, known = digests.argsort(kind="stable"), np.sort(known)
    ordered = digests[order]
    repeat = np.arange(len(ordered)) - ordered.searchsorted(ordered)
    is_among = np.empty(len(digests), bool)
    is_among[order] = repeat < known.searchsorted(ordered, "right") - known.searchsorted(ordered)
    return is_among
