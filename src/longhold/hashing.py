"""Integer hashes that are the same on every machine."""

import numpy as np

from longhold.compiling import kernel


@kernel
def scramble(key: np.uint64) -> np.uint64:
    """One step of SplitMix64: every bit of `key` reaches every bit of the result."""
    key += np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


def canonical(rows: np.ndarray) -> np.ndarray:
    """A copy in which equal floats have equal bits."""
    rows = np.add(rows, 0.0, dtype=np.float64, order="C")  # -0.0 becomes 0.0
    rows[np.isnan(rows)] = np.nan
    return rows


def hash_rows(rows: np.ndarray) -> np.ndarray:
    return _hash_rows(canonical(rows).view(np.uint64))


@kernel
def _hash_rows(bits: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bits), np.uint64)
    for row in range(len(bits)):
        key = np.uint64(0)
        for column in range(bits.shape[1]):
            key = scramble(key ^ bits[row, column])
        hashes[row] = key
    return hashes
