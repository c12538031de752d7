"""The Gram matrix: the weighted sum of `c c'` over codes `c`."""

import threading
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cho_factor

from longhold.codes import GRAIN, Code
from longhold.compiling import kernel
from longhold.threads import Task, for_each_slice, run_together, slices

_EXACT_IN_FLOAT32 = 2**24 / GRAIN**2
_NARROWEST_STRIPE, _WIDEST_STRIPE = 128, 512
_BLOCKS_PER_TASK = 4
_ROWS_PER_SWEEP = 256
_SHORTEST_RUN = 1_024
_ROWS_PER_PACK = 16
_WHOLE_TYPES = (np.uint8, np.uint16, np.int32, np.uint32)


class Gram:
    """Adding one row costs nearly a sweep of the matrix, so small batches wait for company."""

    def __init__(self, upper: np.ndarray, n_cells: int) -> None:
        self._upper, self.n_cells = upper, n_cells
        self._codes: list[Code] = []
        self._weights: list[np.ndarray] = []
        self._n_waiting = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Gram, (self.upper(), self.n_cells)

    def add(self, code: Code, weights: np.ndarray, *alongside: Task) -> None:
        """Other work on the same rows can share the threads."""
        with self._lock:
            self._codes.append(code)
            self._weights.append(weights)
            self._n_waiting += len(code)
            if self._n_waiting >= _ROWS_PER_SWEEP:
                run_together([*alongside, *self._sweep()])
            else:
                for task in alongside:
                    task()

    def upper(self) -> np.ndarray:
        """The matrix, of which only the upper triangle means anything."""
        with self._lock:
            if self._codes:
                run_together(self._sweep())
        return self._upper

    def _sweep(self) -> list[Task]:
        """The tasks that add the waiting rows."""
        code, weights = Code.concatenate(self._codes), np.concatenate(self._weights)
        self._codes, self._weights, self._n_waiting = [], [], 0
        corner = self._upper[self.n_cells :, self.n_cells :]
        return _adding_dense(corner, code.dense, weights) + _adding_cells(
            self._upper, code, weights
        )

    def add_gram(self, other: "Gram") -> None:
        np.add(self.upper(), other.upper(), out=self._upper)

    def least_count(self) -> float:
        """Of any pair of cells."""
        return self.upper()[: self.n_cells, : self.n_cells].min(initial=0)

    def holds(self, code: Code, weights: np.ndarray, slack: float) -> bool:
        """Whether each pair of cells has been counted as often as these rows count it."""
        return not self.n_cells or _holds_cells(
            self.upper(), self.n_cells, code.by_block(), weights, slack
        )

    def factor(self, ridge: float) -> np.ndarray:
        """The lower Cholesky factor of `gram + ridge I`, in Fortran order."""
        upper, matrix = self.upper(), np.zeros(self._upper.shape)
        for_each_slice(
            lambda rows: np.copyto(matrix[rows, rows.start :], upper[rows, rows.start :]),
            len(upper),
            _WIDEST_STRIPE,
        )
        matrix.flat[:: len(matrix) + 1] += ridge
        return cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)[0]

    def pack(self) -> dict[str, Any]:
        """The upper triangle by rows, in as few bytes as hold it exactly."""
        upper, n_cells = self.upper(), self.n_cells
        cell_pairs = [upper[row, row:n_cells] for row in range(len(upper))]
        dense_pairs = [upper[row, max(row, n_cells) :] for row in range(len(upper))]
        return {
            "width": len(upper),
            "n_cells": n_cells,
            "cell_pairs": _narrowest(cell_pairs, 1),
            "dense_pairs": _narrowest(dense_pairs, GRAIN**2),
        }

    @classmethod
    def unpack(
        cls, width: int, n_cells: int, cell_pairs: np.ndarray, dense_pairs: np.ndarray
    ) -> "Gram":
        if (
            not 0 <= n_cells <= width
            or len(cell_pairs) + len(dense_pairs) != width * (width + 1) // 2
        ):
            raise ValueError("the Gram matrix does not have the size that it declares")
        if any(
            pairs.ndim != 1 or pairs.dtype.kind not in "iuf" for pairs in (cell_pairs, dense_pairs)
        ):
            raise ValueError("the Gram matrix is not a list of numbers")
        upper = np.zeros((width, width))
        for row in range(width):
            cells, dense = upper[row, row:n_cells], upper[row, max(row, n_cells) :]
            cells[:], cell_pairs = cell_pairs[: len(cells)], cell_pairs[len(cells) :]
            dense[:], dense_pairs = dense_pairs[: len(dense)] / GRAIN**2, dense_pairs[len(dense) :]
        return cls(upper, n_cells)


def _adding_cells(upper: np.ndarray, code: Code, weights: np.ndarray) -> list[Task]:
    """Each block has its own rows of the matrix."""
    by_block = code.by_block()
    return [
        partial(_add_blocks, upper, blocks.start, blocks.stop, by_block, code.dense, weights)
        for blocks in slices(len(by_block), _BLOCKS_PER_TASK)
    ]


@kernel
def _add_blocks(
    upper: np.ndarray,
    start: int,
    stop: int,
    by_block: np.ndarray,
    dense: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Go through the rows once for each pair of blocks, whose square of `upper` stays in cache."""
    first_dense = np.uint64(len(upper) - dense.shape[1])
    for block in range(start, stop):
        for other in range(block, len(by_block)):
            for row in range(len(weights)):
                upper[by_block[block, row], by_block[other, row]] += weights[row]
        for row in range(len(weights)):
            cell, weight = by_block[block, row], weights[row]
            for term in range(dense.shape[1]):
                upper[cell, first_dense + np.uint64(term)] += weight * dense[row, term]


@kernel
def _holds_cells(
    upper: np.ndarray, n_cells: int, by_block: np.ndarray, weights: np.ndarray, slack: float
) -> bool:
    side = n_cells // len(by_block)
    counts = np.empty((side, side))
    for block in range(len(by_block)):
        for other in range(block, len(by_block)):
            counts.fill(0)
            for row in range(len(weights)):
                a, b = by_block[block, row], by_block[other, row]
                counts[a - block * side, b - other * side] += weights[row]
                if counts[a - block * side, b - other * side] > upper[a, b] + slack:
                    return False
    return True


def _adding_dense(upper: np.ndarray, dense: np.ndarray, weights: np.ndarray) -> list[Task]:
    factors = []
    are_whole = (np.abs(weights) == 1).all()
    for rows, dtype in _exact_runs(dense) if are_whole else [(slice(None), np.float64)]:
        right, scale = dense[rows].astype(dtype, copy=False), weights[rows, None].astype(dtype)
        factors.append((right if (scale == 1).all() else right * scale, right))

    def add_stripe(stripe: slice) -> None:
        for left, right in factors:
            terms = left[:, stripe].T
            upper[stripe, stripe] += terms @ right[:, stripe]
            upper[stripe, stripe.stop :] += terms @ right[:, stripe.stop :]

    step = int(np.clip(-(-len(upper) // 4), _NARROWEST_STRIPE, _WIDEST_STRIPE))
    return [partial(add_stripe, stripe) for stripe in slices(len(upper), step)]


def _exact_runs(dense: np.ndarray) -> list[tuple[slice, DTypeLike]]:
    """Runs of rows, each with the quickest type in which its products add up without rounding.

    No partial sum of products passes the largest sum of squares, which fewer rows reduce.
    """
    runs: list[tuple[slice, np.ndarray]] = []
    for rows in slices(len(dense), _SHORTEST_RUN):
        squares = np.einsum("ij,ij->j", dense[rows], dense[rows])
        if runs and (runs[-1][1] + squares).max() < _EXACT_IN_FLOAT32:
            earlier, earlier_squares = runs.pop()
            rows, squares = slice(earlier.start, rows.stop), earlier_squares + squares
        runs.append((rows, squares))
    return [
        (rows, np.float32 if squares.max() < _EXACT_IN_FLOAT32 else np.float64)
        for rows, squares in runs
    ]


def _narrowest(rows: list[np.ndarray], scale: int) -> np.ndarray:
    """`scale * np.concatenate(rows)`. A few rows at a time stay in the cache."""
    parts = []
    for part in slices(len(rows), _ROWS_PER_PACK):
        values = np.concatenate(rows[part]) * scale
        low, high = values.min(initial=0), values.max(initial=0)
        fitting = (
            it for it in _WHOLE_TYPES if np.iinfo(it).min <= low and high <= np.iinfo(it).max
        )
        narrow = values.astype(next(fitting, np.float64))
        parts.append(narrow if np.array_equal(narrow, values) else values)
    return np.concatenate(parts)
