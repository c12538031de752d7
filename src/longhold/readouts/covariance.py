"""The covariance of an exact readout's coefficients, kept up to date a few rows at a time."""

import numpy as np
from scipy.linalg import lapack

from longhold.codes import Code
from longhold.compiling import kernel
from longhold.threads import for_each_slice

MAX_GAINS = 384
_STRIPE = 256


class Covariance:
    """`inverse(gram + ridge I)`, held as `base - gains @ gains.T`.

    Each new row adds a column to `gains`. Only when they are full is the large matrix touched,
    by one product at the speed of BLAS. Until it is first needed, `base` is `I / ridge`.
    """

    def __init__(self, width: int, ridge: float, base: np.ndarray | None = None) -> None:
        self._ridge, self._base = ridge, base
        self._gains = np.zeros((width, MAX_GAINS))
        self._n_gains = 0

    @classmethod
    def from_factor(cls, factor: np.ndarray, ridge: float) -> "Covariance":
        """Invert a lower Cholesky factor in Fortran order, in place."""
        base = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
        for_each_slice(lambda rows: _mirror(base, rows.start, rows.stop), len(base), _STRIPE)
        return cls(len(base), ridge, base)

    def times(self, code: Code) -> np.ndarray:
        """`code @ covariance`."""
        product = code.to_array() / self._ridge if self._base is None else code @ self._base
        if used := self._n_gains:
            product -= (code @ self._gains)[:, :used] @ self._gains[:, :used].T
        return product

    def shrink(self, gains: np.ndarray) -> None:
        """Subtract `gains.T @ gains`, for at most `MAX_GAINS` rows."""
        if self._n_gains + len(gains) > MAX_GAINS:
            self._fold()
        self._gains[:, self._n_gains : self._n_gains + len(gains)] = gains.T
        self._n_gains += len(gains)

    def _fold(self) -> None:
        gains = self._gains[:, : self._n_gains]
        base = np.diag(np.full(len(gains), 1 / self._ridge)) if self._base is None else self._base

        def fold_stripe(rows: slice) -> None:
            base[rows, rows.start :] -= gains[rows] @ gains[rows.start :].T
            _mirror(base, rows.start, rows.stop)

        for_each_slice(fold_stripe, len(base), _STRIPE)
        self._base, self._n_gains = base, 0


@kernel
def _mirror(matrix: np.ndarray, start: int, stop: int) -> None:
    """Copy these rows of the upper triangle to the same columns of the lower."""
    for column in range(start, len(matrix)):
        for row in range(start, min(stop, column)):
            matrix[column, row] = matrix[row, column]
