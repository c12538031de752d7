"""Integer hashes that are the same on every machine."""

import numpy as np
import pyarrow as pa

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


def hash_texts(cells: pa.LargeStringArray) -> np.ndarray:
    """An empty or missing cell gives 0."""
    cells = cells.fill_null("")
    _, offsets, content = cells.buffers()
    starts = np.frombuffer(offsets, np.int64)[cells.offset : cells.offset + len(cells) + 1]
    return _hash_texts(np.frombuffer(content or b"", np.uint8), starts)


@kernel
def _hash_texts(content: np.ndarray, starts: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(starts) - 1, np.uint64)
    for row in range(len(hashes)):
        for byte in content[starts[row] : starts[row + 1]]:
            hashes[row] = scramble(hashes[row] ^ np.uint64(byte))
    return hashes


@kernel
def _hash_rows(bits: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(bits), np.uint64)
    for start in range(0, len(bits), 16):  # each step waits for the last, so rows take turns
        keys, rows = hashes[start : start + 16], bits[start : start + 16]
        for column in range(bits.shape[1]):
            for row in range(len(keys)):
                keys[row] = scramble(keys[row] ^ rows[row, column])
    return hashes
