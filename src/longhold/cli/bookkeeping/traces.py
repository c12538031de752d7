"""The hashes of a source's rows, from which any stretch of them can be recognised."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from longhold.estimators.ledger import N_MARKS
from longhold.threads import slices

RUN = 16  # so many different rows do not come in the same order by chance
_MULTIPLIERS = {
    1: 0x9E3779B97F4A7C15,
    2: 0xBF58476D1CE4E5B9,
    4: 0x94D049BB133111EB,
    8: 0xD1342543DE82EF95,
}
_RUNS_AT_ONCE = 1 << 18
_CANDIDATES = 8 * N_MARKS


class Trace:
    """Each row has two hashes: of what the model reads in it, and of its other cells.

    Their running sums are kept on disk, so that memory does not grow with the rows.
    """

    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        with tempfile.TemporaryFile() as file:
            sums = np.zeros((1, 2), np.uint64)
            file.write(sums.tobytes())
            for hashes in batches:
                sums = hashes.cumsum(axis=0) + sums[-1:]
                file.write(sums.tobytes())
            file.flush()
            self._both = np.asarray(np.memmap(file, np.uint64, "r")).reshape(-1, 2)
        self._sums = self._both[:, 0]

    def __len__(self) -> int:
        return len(self._sums) - 1

    def hashes(self, start: int, stop: int) -> np.ndarray:
        return np.diff(self._sums[start : stop + 1])

    def digests(self, starts: np.ndarray | int, stops: np.ndarray | int) -> np.ndarray:
        """The sum of each stretch's hashes, which the order of its rows cannot change."""
        return self._sums[np.atleast_1d(stops)] - self._sums[np.atleast_1d(starts)]

    def seal(self, start: int, stop: int) -> int:
        """A hash of a stretch to the letter: with its order, and with cells such as an ID."""
        seal = hashlib.sha256()
        for part in slices(stop - start, _RUNS_AT_ONCE):
            sums = self._both[start + part.start : start + part.stop + 1]
            seal.update(np.diff(sums, axis=0).astype("<u8").tobytes())
        return int.from_bytes(seal.digest()[:8])

    def marks(self, start: int, stop: int) -> np.ndarray:
        """Hashes of a stretch's first run and its lowest ones, which a like stretch will share."""
        first, lowest = np.empty(0, np.uint64), np.empty(0, np.uint64)
        for hashes, runs in self._runs(start, stop):
            rows = sliding_window_view(hashes, RUN)
            if not len(first):
                first = runs[:_CANDIDATES][_all_differ(rows[:_CANDIDATES])][:1]
            low = runs.argpartition(min(_CANDIDATES, len(runs) - 1))[:_CANDIDATES]
            lowest = np.union1d(lowest, runs[low][_all_differ(rows[low])])[:N_MARKS]
        return np.r_[first, lowest, np.zeros(N_MARKS, np.uint64)][:N_MARKS]

    def shows(self, marks: np.ndarray, start: int, stop: int) -> np.ndarray:
        """For each row of marks, whether a stretch has any of them."""
        is_shown = np.zeros(marks.shape, bool)
        for _, runs in self._runs(start, stop) if marks.any() else ():
            runs.sort()
            is_shown |= runs.take(runs.searchsorted(marks), mode="clip") == marks
        return np.count_nonzero(marks * is_shown, axis=1) > 0

    def _runs(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some rows' hashes, and a hash of each `RUN` in a row among them."""
        for part in slices(stop - start - RUN + 1, _RUNS_AT_ONCE):
            runs = hashes = self.hashes(start + part.start, start + part.stop + RUN - 1)
            for length, multiplier in _MULTIPLIERS.items():  # each step joins two shorter runs
                runs = runs[:-length] * np.uint64(multiplier) + runs[length:]
            yield hashes, runs


def _all_differ(runs: np.ndarray) -> np.ndarray:
    return (np.diff(np.sort(runs, axis=1), axis=1) != 0).all(axis=1)
