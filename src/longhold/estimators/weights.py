"""Sample weights. A row of weight 3 counts as three such rows."""

from typing import Any

import numpy as np

from longhold.errors import RowError

MAX_WEIGHT = 1e9  # beyond it, rounding swamps the ridge


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has shape {weights.shape}")
    is_valid = (weights >= 0) & (weights <= MAX_WEIGHT)
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise RowError(f"sample_weight must be from 0 to {MAX_WEIGHT:g}, not {weights[row]}", row)
    return weights
