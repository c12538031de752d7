"""The code: what an expansion makes and a readout learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from longhold.compiling import kernel
from longhold.threads import for_each_slice

# Dense terms are multiples of 1 / GRAIN. Their products then add up without rounding,
# so the order of the rows cannot matter.
GRAIN = 16

_PRODUCTS_PER_TASK = 1 << 21
_ROWS_PER_TRANSPOSE = 2_048


@dataclass(frozen=True)
class Code:
    """A batch of wide rows: `n_cells` entries that are 0 or 1, followed by dense terms."""

    cells: np.ndarray  # (rows, blocks) uint16: the cell that is 1 in each block, ascending
    dense: np.ndarray  # (rows, terms) float32
    n_cells: int

    @classmethod
    def of_dense(cls, dense: np.ndarray) -> "Code":
        return cls(np.empty((len(dense), 0), np.uint16), dense, 0)

    @classmethod
    def concatenate(cls, codes: Sequence["Code"]) -> "Code":
        if len(codes) == 1:
            return codes[0]
        cells = np.concatenate([code.cells for code in codes])
        return cls(cells, np.concatenate([code.dense for code in codes]), codes[0].n_cells)

    @property
    def width(self) -> int:
        return self.n_cells + self.dense.shape[1]

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice) -> "Code":
        return Code(self.cells[rows], self.dense[rows], self.n_cells)

    def by_block(self) -> np.ndarray:
        """`cells.T`, for a loop that goes through the rows once for each block."""
        transposed = np.empty(self.cells.shape[::-1], self.cells.dtype)
        for_each_slice(
            lambda rows: np.copyto(transposed[:, rows], self.cells[rows].T),
            self.cells.size and len(self),
            _ROWS_PER_TRANSPOSE,
        )
        return transposed

    def to_array(self) -> np.ndarray:
        array = np.zeros((len(self), self.width))
        array[np.arange(len(self))[:, None], self.cells] = 1
        array[:, self.n_cells :] = self.dense
        return array

    def sparse_cells(self) -> sparse.csr_array:
        """`self.to_array()[:, :n_cells]`."""
        starts = np.arange(len(self) + 1, dtype=np.int32) * self.cells.shape[1]
        ones, columns = np.ones(self.cells.size, np.float32), self.cells.ravel().astype(np.int32)
        return sparse.csr_array((ones, columns, starts), (len(self), self.n_cells))

    def __matmul__(self, matrix: np.ndarray) -> np.ndarray:
        """`self.to_array() @ matrix`, reading only the rows of `matrix` that count."""
        product = np.zeros((len(self), matrix.shape[1]), matrix.dtype)
        if self.n_cells == 0 and (len(self) > 2 or 2 * np.count_nonzero(self.dense) > self.width):
            return np.matmul(self.dense, matrix, out=product)
        matrix = np.ascontiguousarray(matrix)
        for_each_slice(
            lambda rows: _add_product(self.cells[rows], self.dense[rows], matrix, product[rows]),
            len(self),
            step=max(8, _PRODUCTS_PER_TASK // ((self.cells.shape[1] + 1) * (matrix.shape[1] + 8))),
        )
        return product

    def add_outer_products(self, values: np.ndarray, matrix: np.ndarray) -> None:
        """`matrix += self.to_array().T @ values`, skipping the zeros among `values`."""
        _add_outer_products(self.cells, self.dense, values, matrix)


@kernel
def _add_product(
    cells: np.ndarray, dense: np.ndarray, matrix: np.ndarray, product: np.ndarray
) -> None:
    n_blocks, n_terms = cells.shape[1], dense.shape[1]
    places = np.zeros(n_blocks + n_terms + 3, np.uint64)
    values = np.ones(len(places), matrix.dtype)
    for row in range(len(cells)):
        for block in range(n_blocks):
            places[block] = cells[row, block]
        n = n_blocks
        for term in range(n_terms):
            places[n], values[n] = len(matrix) - n_terms + term, dense[row, term]
            n += dense[row, term] != 0
        values[n] = values[n + 1] = values[n + 2] = 0
        for i in range(0, n, 4):  # four streams from memory are faster than one
            a, b, c, d = places[i], places[i + 1], places[i + 2], places[i + 3]
            p, q, r, s = values[i], values[i + 1], values[i + 2], values[i + 3]
            for j in range(matrix.shape[1]):
                product[row, j] += (
                    p * matrix[a, j] + q * matrix[b, j] + r * matrix[c, j] + s * matrix[d, j]
                )


@kernel
def _add_outer_products(
    cells: np.ndarray, dense: np.ndarray, values: np.ndarray, matrix: np.ndarray
) -> None:
    first_dense = len(matrix) - dense.shape[1]
    dense_sums = np.empty(dense.shape[1])
    for j in range(values.shape[1]):
        is_touched = False
        for row in range(len(values)):
            value = values[row, j]
            if value == 0:
                continue
            if not is_touched:
                is_touched = True
                dense_sums.fill(0)
            for block in range(cells.shape[1]):
                matrix[cells[row, block], j] += value
            for term in range(dense.shape[1]):
                dense_sums[term] += value * dense[row, term]
        for term in range(dense.shape[1] if is_touched else 0):
            matrix[first_dense + term, j] += dense_sums[term]
