"""A bounded sample of rows that does not depend on their order."""

import numpy as np

from longhold.hashing import canonical, hash_rows
from longhold.threads import slices

SAMPLE_ROWS = 4_096
_VALUES_PER_CHUNK = 1 << 23


class Sample:
    """The distinct rows with the lowest hashes. A repeated row counts as one of more weight."""

    def __init__(self, n_columns: int) -> None:
        self.rows = np.empty((0, n_columns))
        self.weights: np.ndarray = np.empty(0)
        self._hashes = np.empty(0, np.uint64)

    @staticmethod
    def or_blank(sample: "Sample | None", n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows and their weights; without any, one row in which every value is missing."""
        if sample is None or len(sample.rows) == 0:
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
        self.rows = np.r_[self.rows, canonical(rows[is_candidate])][first[:SAMPLE_ROWS]]
        self.weights = np.bincount(which, np.r_[self.weights, weights[is_candidate]])[:SAMPLE_ROWS]
