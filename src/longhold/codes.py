"""The code: what an expansion makes and a readout learns from."""

from dataclasses import dataclass

import numpy as np

from longhold.compiling import kernel
from longhold.threads import for_each_slice

# Dense terms are multiples of 1 / GRAIN. Their products then add up without rounding,
# so the order of the rows cannot matter.
GRAIN = 16

_PRODUCTS_PER_TASK = 1 << 21


@dataclass(frozen=True)
class Code:
    """A batch of wide rows: `n_cells` entries that are 0 or 1, followed by dense terms."""

    cells: np.ndarray  # (rows, blocks) uint16: the cell that is 1 in each block, ascending
    dense: np.ndarray  # (rows, terms) float32
    n_cells: int

    @classmethod
    def of_dense(cls, dense: np.ndarray) -> "Code":
        return cls(np.empty((len(dense), 0), np.uint16), dense, 0)

    @property
    def width(self) -> int:
        return self.n_cells + self.dense.shape[1]

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice) -> "Code":
        return Code(self.cells[rows], self.dense[rows], self.n_cells)

    def to_array(self) -> np.ndarray:
        array = np.zeros((len(self), self.width))
        array[np.arange(len(self))[:, None], self.cells] = 1
        array[:, self.n_cells :] = self.dense
        return array

    def __matmul__(self, matrix: np.ndarray) -> np.ndarray:
        """`self.to_array() @ matrix`, reading only the rows of `matrix` that count."""
        product = np.zeros((len(self), matrix.shape[1]), matrix.dtype)
        if self.n_cells == 0:
            return np.matmul(self.dense, matrix, out=product)
        matrix = np.ascontiguousarray(matrix)
        for_each_slice(
            lambda rows: _add_product(self.cells[rows], self.dense[rows], matrix, product[rows]),
            len(self),
            step=max(8, _PRODUCTS_PER_TASK // (self.cells.shape[1] * (matrix.shape[1] + 8))),
        )
        return product


@kernel
def _add_product(
    cells: np.ndarray, dense: np.ndarray, matrix: np.ndarray, product: np.ndarray
) -> None:
    first_dense = len(matrix) - dense.shape[1]
    for row in range(len(cells)):
        for block in range(cells.shape[1]):
            cell = cells[row, block]
            for column in range(matrix.shape[1]):
                product[row, column] += matrix[cell, column]
        for term in range(dense.shape[1]):
            value = dense[row, term]
            if value != 0:
                for column in range(matrix.shape[1]):
                    product[row, column] += value * matrix[np.uint64(first_dense + term), column]
