"""The covariance of an exact readout's coefficients, kept up to date a few rows at a time."""

import numpy as np
from scipy.linalg import cho_solve, lapack

from longhold.codes import Code
from longhold.compiling import kernel
from longhold.threads import for_each_slice, slices

MAX_GAINS = 384
_FOLD_STRIPE = 256
_MIRROR_STRIPE = 64
_ROWS_PER_SWEEP = 2_048


class Covariance:
    """`inverse(gram + ridge I)`, held as `base - gains.T @ (signs * gains)`.

    Each row learned or forgotten adds a row to `gains`. Only when they are full is the large matrix
    touched, by one product at the speed of BLAS. Until it is first needed, `base` is not worked
    out: it is the inverse of `factor @ factor.T`, or without a factor, `I / ridge`.
    """

    def __init__(self, width: int, ridge: float, factor: np.ndarray | None = None) -> None:
        self._ridge, self._factor = ridge, factor
        self._base: np.ndarray | None = None
        self._gains, self._signs = np.empty((MAX_GAINS, width)), np.empty(MAX_GAINS)
        self._n_gains = 0

    @property
    def is_prior(self) -> bool:
        return self._factor is None and self._base is None and not self._n_gains

    def invert(self) -> None:
        """Slow, but it makes `times` quick for a row at a time, and `along` needs it."""
        if self._factor is not None:
            base = lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0].T
            self._base, self._factor = _symmetrised(base), None

    def times(self, code: Code) -> np.ndarray:
        """`code @ covariance`."""
        rows, gains = code.to_array(), self._gains[: self._n_gains]
        if self._factor is not None:
            product = cho_solve((self._factor, True), rows.T, check_finite=False).T
        else:
            product = rows / self._ridge if self._base is None else code @ self._base
        return product - (rows @ gains.T * self._signs[: self._n_gains]) @ gains

    def along(self, code: Code) -> np.ndarray:
        """`c @ covariance @ c` for each row `c`."""
        dense = code.dense.astype(np.float64)
        if self._base is None:
            variances = (code.cells.shape[1] + (dense * dense).sum(axis=1)) / self._ridge
        else:
            base, n_cells = self._base, code.n_cells
            variances = (dense @ base[n_cells:, n_cells:] * dense).sum(axis=1)

            def add_cells(rows: slice) -> None:
                by_block = np.ascontiguousarray(code.cells[rows].T)
                _add_cell_terms(base, by_block, dense[rows], variances[rows])

            for_each_slice(add_cells, len(code), _ROWS_PER_SWEEP)
        gains = self._gains[: self._n_gains].T
        corrections = code.to_array() @ gains if len(code) < MAX_GAINS else code @ gains
        variances -= np.square(corrections) @ self._signs[: self._n_gains]
        return np.maximum(variances, 0)

    def shrink(self, gains: np.ndarray, sign: int) -> None:
        """Subtract `sign * gains.T @ gains`, for at most `MAX_GAINS` rows."""
        if self._n_gains + len(gains) > MAX_GAINS:
            self._fold()
        new = slice(self._n_gains, self._n_gains + len(gains))
        self._gains[new], self._signs[new], self._n_gains = gains, sign, new.stop

    def _fold(self) -> None:
        self.invert()
        gains, width = self._gains[: self._n_gains], self._gains.shape[1]
        base = np.diag(np.full(width, 1 / self._ridge)) if self._base is None else self._base
        for rows in slices(width, _FOLD_STRIPE):
            base[rows, rows.start :] -= (gains[:, rows].T * self._signs[: len(gains)]) @ gains[
                :, rows.start :
            ]
        self._base, self._n_gains = _symmetrised(base), 0


def _symmetrised(upper: np.ndarray) -> np.ndarray:
    for_each_slice(lambda rows: _mirror(upper, rows.start, rows.stop), len(upper), _MIRROR_STRIPE)
    return upper


@kernel
def _add_cell_terms(
    base: np.ndarray, by_block: np.ndarray, dense: np.ndarray, variances: np.ndarray
) -> None:
    """The terms of `c @ base @ c` that involve a cell, one pair of blocks at a time."""
    first_dense = np.uint64(len(base) - dense.shape[1])
    for block in range(len(by_block)):
        for other in range(block, len(by_block)):
            times = 1 if other == block else 2
            for row in range(len(variances)):
                variances[row] += times * base[by_block[block, row], by_block[other, row]]
        for row in range(len(variances)):
            cell, total = by_block[block, row], 0.0
            for term in range(dense.shape[1]):
                total += base[cell, first_dense + np.uint64(term)] * dense[row, term]
            variances[row] += 2 * total


@kernel
def _mirror(matrix: np.ndarray, start: int, stop: int) -> None:
    """Copy these rows of the upper triangle to the same columns of the lower."""
    for column in range(start, len(matrix)):
        for row in range(start, min(stop, column)):
            matrix[column, row] = matrix[row, column]
