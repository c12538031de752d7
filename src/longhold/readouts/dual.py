"""Ridge regression in its dual form, which is quicker while there are fewer rows than entries.

    W = C' (C C' + ridge I)⁻¹ Y

Here the rows of `C` and `Y` are the codes and the targets, times the roots of their weights.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from longhold.compiling import kernel
from longhold.readouts.conditioning import Rows


def solve_dual(rows: Rows, ridge: float) -> np.ndarray:
    code, root = rows.code, np.sqrt(rows.weights)[:, None]
    dense = code.dense * root
    products = dense @ dense.T
    if code.n_cells:
        _add_shared_cells(code.cells, root[:, 0], products)
    products.flat[:: len(code) + 1] += ridge
    factor = cho_factor(products.T, lower=True, overwrite_a=True, check_finite=False)
    shares = cho_solve(factor, root * rows.targets, check_finite=False)
    return np.concatenate([code.sparse_cells().T @ (root * shares), dense.T @ shares])


@kernel
def _add_shared_cells(cells: np.ndarray, root: np.ndarray, upper: np.ndarray) -> None:
    for row in range(len(cells)):
        for other in range(row, len(cells)):
            ours, theirs, count = cells[row], cells[other], np.uint16(0)
            for block in range(len(ours)):
                count = np.uint16(count + (ours[block] == theirs[block]))
            upper[row, other] += count * root[row] * root[other]
