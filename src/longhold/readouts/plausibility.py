"""Tests of whether the sums that forgetting would leave could be the sums of any rows.

Rows that were learned always pass. Other rows pass only if the sums hold enough like them.
"""

import numpy as np
from scipy.linalg import solve_triangular

from longhold.readouts.sums import Sums

_LEAST_EIGENVALUE = 1e-4  # below zero, in ridges: far above rounding, and far below a row
_ROUNDING = 1e-13
_TOLERANCE = 1e-3


class NeverLearnedError(ValueError):
    def __init__(self, evidence: str = "taking them out would leave impossible sums") -> None:
        super().__init__(
            f"some of these rows were never learned, or are forgotten already: {evidence}"
        )


def require_possible_targets(before: Sums, after: Sums, *, are_classes: bool, slack: float) -> None:
    """No count is negative, nor any variance. `slack` is allowed for rounding."""
    counts = after.totals[-1:]
    if are_classes:
        counts = np.r_[after.totals, after.cross[: after.gram.n_cells].min(initial=0)]
    if (counts < -slack).any():
        raise NeverLearnedError
    _require_at_most_squares(after.totals**2 / max(after.totals[-1], slack), before, after)


def require_possible_moments(before: Sums, after: Sums, ridge: float) -> None:
    """The Gram matrix has no negative count or eigenvalue, and no fit explains too much."""
    margin = _LEAST_EIGENVALUE * ridge + _ROUNDING * before.gram.upper().trace()
    if after.gram.least_count() < -margin:
        raise NeverLearnedError
    try:
        factor = after.gram.factor(margin)
    except np.linalg.LinAlgError:
        raise NeverLearnedError from None
    whitened = solve_triangular(factor, after.cross, lower=True, check_finite=False)
    _require_at_most_squares(np.square(whitened).sum(axis=0), before, after)


def find_emptied(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which of these sums of weights forgetting has brought to zero."""
    return (before > 0) & (after <= _ROUNDING * before)


def _require_at_most_squares(explained: np.ndarray, before: Sums, after: Sums) -> None:
    # An output that these rows do not touch may hold only rounding, which has no scale to go by.
    is_touched = after.squares != before.squares
    if (is_touched & (explained > after.squares + _TOLERANCE * before.squares)).any():
        raise NeverLearnedError
