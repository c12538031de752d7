"""The sums over rows that are all an exact readout keeps."""

from dataclasses import dataclass

import numpy as np

from longhold.codes import GRAIN, Code
from longhold.compiling import kernel
from longhold.threads import for_each_slice

_EXACT_IN_FLOAT32 = 2**24 / GRAIN**2
_DENSE_STRIPE = 384
_ROWS_WORTH_THREADS = 32


@dataclass
class Sums:
    """Weighted sums over codes `c` and targets `y`. The last output is the constant 1."""

    n_cells: int
    gram: np.ndarray  # (width, width) of c c'; only the upper triangle means anything
    cross: np.ndarray  # (width, outputs + 1) of c y'
    totals: np.ndarray  # (outputs + 1,) of y
    squares: np.ndarray  # (outputs + 1,) of y * y

    @classmethod
    def empty(cls, width: int, n_cells: int, n_outputs: int) -> "Sums":
        totals, squares = np.zeros((2, n_outputs + 1))
        gram, cross = np.zeros((width, width)), np.zeros((width, n_outputs + 1))
        return cls(n_cells, gram, cross, totals, squares)

    def insert_outputs(self, positions: np.ndarray) -> None:
        self.cross = np.ascontiguousarray(np.insert(self.cross, positions, 0, axis=1))
        self.totals = np.insert(self.totals, positions, 0)
        self.squares = np.insert(self.squares, positions, 0)

    def add(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        weighted = targets * weights[:, None]
        self.totals += weighted.sum(axis=0)
        self.squares += (weighted * targets).sum(axis=0)
        self._add_cells(code, weighted, weights)
        self._add_dense(code, weighted, weights)

    def _add_cells(self, code: Code, weighted: np.ndarray, weights: np.ndarray) -> None:
        by_block = np.ascontiguousarray(code.cells.T)

        def add_blocks(blocks: slice) -> None:  # each block has its own rows of the sums
            _add_blocks(
                blocks.start,
                blocks.stop,
                by_block,
                code.dense,
                weighted,
                weights,
                self.gram,
                self.cross,
            )

        if len(by_block):
            step = 4 if len(code) >= _ROWS_WORTH_THREADS else len(by_block)
            for_each_slice(add_blocks, len(by_block), step)

    def _add_dense(self, code: Code, weighted: np.ndarray, weights: np.ndarray) -> None:
        gram, cross = self.gram[self.n_cells :, self.n_cells :], self.cross[self.n_cells :]
        left = right = code.dense
        if (weights != 1).any():
            right = right.astype(np.float64)
            left = right * weights[:, None]
        elif np.einsum("ij,ij->j", right, right).max() >= _EXACT_IN_FLOAT32:
            # No partial sum of products can pass the largest sum of squares.
            left = right = right.astype(np.float64)

        def add_stripe(stripe: slice) -> None:
            terms = left[:, stripe].T
            gram[stripe, stripe] += terms @ right[:, stripe]
            gram[stripe, stripe.stop :] += terms @ right[:, stripe.stop :]
            cross[stripe] += code.dense[:, stripe].T @ weighted

        # Even a narrow product is split: BLAS's own threads would spin on after it, in the way.
        step = -(-len(gram) // 2) if len(code) >= _ROWS_WORTH_THREADS else len(gram)
        for_each_slice(add_stripe, len(gram), min(step, _DENSE_STRIPE))


@kernel
def _add_blocks(
    start: int,
    stop: int,
    by_block: np.ndarray,
    dense: np.ndarray,
    weighted_targets: np.ndarray,
    weights: np.ndarray,
    gram: np.ndarray,
    cross: np.ndarray,
) -> None:
    """Go through the rows once for each pair of blocks, whose square of `gram` stays in cache."""
    first_dense = np.uint64(len(gram) - dense.shape[1])
    for block in range(start, stop):
        for other in range(block, len(by_block)):
            for row in range(len(weights)):
                gram[by_block[block, row], by_block[other, row]] += weights[row]
        for row in range(len(weights)):
            cell, weight = by_block[block, row], weights[row]
            for term in range(dense.shape[1]):
                gram[cell, first_dense + np.uint64(term)] += weight * dense[row, term]
            for output in range(cross.shape[1]):
                cross[cell, output] += weighted_targets[row, output]
