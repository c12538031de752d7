"""A bounded sample of rows that does not depend on their order."""

import numpy as np

from longhold.hashing import canonical, hash_rows
from longhold.threads import slices

SAMPLE_ROWS = 4_096
_VALUES_PER_CHUNK = 1 << 23


class Sample:
    """The distinct rows with the lowest hashes. A repeated row counts as one of more weight."""

    def __init__(self, n_columns: int) -> None:
        self.weights: np.ndarray = np.empty(0)
        self._hashes = np.empty(0, np.uint64)
        # A row stays in its slot, since moving a wide sample would take longer than all the rest.
        self._slots, self._store = np.empty(0, int), np.empty((0, n_columns))

    @property
    def rows(self) -> np.ndarray:
        """In the order of their hashes, as are the weights."""
        return self._store[self._slots]

    @staticmethod
    def or_blank(sample: "Sample | None", n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows and their weights; without any, one row in which every value is missing."""
        if sample is None or len(sample.weights) == 0:
            return np.full((1, n_columns), np.nan), np.ones(1)
        return sample.rows, sample.weights

    def add(self, rows: np.ndarray, weights: np.ndarray) -> None:
        for part in slices(len(rows), min(4 * SAMPLE_ROWS, _VALUES_PER_CHUNK // rows.shape[1])):
            self._add_chunk(rows[part], weights[part])

    def _add_chunk(self, rows: np.ndarray, weights: np.ndarray) -> None:
        hashes = hash_rows(rows)
        is_candidate = weights > 0
        if len(self._hashes) == SAMPLE_ROWS:
            is_candidate &= hashes <= self._hashes[-1]

        hashes, first, which = np.unique(
            np.r_[self._hashes, hashes[is_candidate]], return_index=True, return_inverse=True
        )
        self._hashes = hashes[:SAMPLE_ROWS]
        self._keep(first[:SAMPLE_ROWS], rows[is_candidate])
        self.weights = np.bincount(which, np.r_[self.weights, weights[is_candidate]])[:SAMPLE_ROWS]

    def _keep(self, chosen: np.ndarray, candidates: np.ndarray) -> None:
        """`chosen` numbers the present rows first, and then the candidates."""
        n_present, slots = len(self._slots), np.empty(len(chosen), int)
        is_new = chosen >= n_present
        slots[~is_new] = self._slots[chosen[~is_new]]
        slots[is_new] = np.setdiff1d(np.arange(len(chosen)), slots[~is_new])
        if len(chosen) > n_present:
            self._store = np.pad(self._store, [(0, len(chosen) - n_present), (0, 0)])
        self._store[slots[is_new]] = canonical(candidates[chosen[is_new] - n_present])
        self._slots = slots
