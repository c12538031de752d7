"""Random numbers that depend on a row's place in the stream, and not on how it was batched."""

from typing import NamedTuple

import numpy as np

from longhold.compiling import kernel
from longhold.hashing import scramble
from longhold.records import record


@record
class Clock(NamedTuple):
    seed: int
    now: int  # the number of rows learned so far

    def ticks(self, n_rows: int) -> np.ndarray:
        return self.now + np.arange(n_rows)

    def uniform(self, ticks: np.ndarray, n_each: int, *, purpose: int = 0) -> np.ndarray:
        """(ticks, n_each) numbers strictly between 0 and 1."""
        return _uniform(self.seed, purpose, ticks, n_each)


@kernel
def _uniform(seed: int, purpose: int, ticks: np.ndarray, n_each: int) -> np.ndarray:
    draws = np.empty((len(ticks), n_each))
    stream = scramble(scramble(np.uint64(seed)) + np.uint64(purpose))
    for row in range(len(ticks)):
        key = scramble(stream + np.uint64(ticks[row]))
        for j in range(n_each):
            draws[row, j] = ((scramble(key + np.uint64(j)) >> np.uint64(12)) + 0.5) * 2.0**-52
    return draws
