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
