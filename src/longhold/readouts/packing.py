"""A Gram matrix in as few bytes as hold it exactly."""

import numpy as np

from longhold.codes import GRAIN


def pack_gram(gram: np.ndarray, n_cells: int) -> list[np.ndarray]:
    """The upper triangle, as the pairs of cells (plain counts) and the pairs with a dense term."""
    cells = [gram[row, row:n_cells] for row in range(n_cells)]
    dense = [gram[row, max(row, n_cells) :] for row in range(len(gram))]
    return [_narrowest(np.concatenate([[], *cells])), _narrowest(np.concatenate(dense) * GRAIN**2)]


def unpack_gram(packed: list[np.ndarray], width: int, n_cells: int) -> np.ndarray:
    cells, dense = packed[0], packed[1] / GRAIN**2
    gram = np.zeros((width, width))
    for row in range(width):
        n_pairs, first_dense = max(n_cells - row, 0), max(row, n_cells)
        gram[row, row:n_cells], cells = cells[:n_pairs], cells[n_pairs:]
        gram[row, first_dense:], dense = dense[: width - first_dense], dense[width - first_dense :]
    return gram


def _narrowest(values: np.ndarray) -> np.ndarray:
    low, high = values.min(initial=0), values.max(initial=0)
    for dtype in (np.uint8, np.uint16, np.uint32, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            narrow = values.astype(dtype)
            return narrow if np.array_equal(narrow, values) else values
    return values
