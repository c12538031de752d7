"""SciPy's sparse matrices, of which only a bounded run of rows is ever dense."""

import numpy as np
from scipy import sparse

from longhold.hashing import hash_rows


class SparseRows:
    """Indexing gives those rows as an array."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.matrix[rows].toarray()


def fold(matrix: sparse.csr_array, n_columns: int) -> sparse.csr_array:
    """Add each column, with a sign, to one of `n_columns` (Weinberger et al., 2009)."""
    keys = hash_rows(matrix.indices[:, None])
    values = np.nan_to_num(matrix.data) * np.where(keys >> 63, -1.0, 1.0)
    columns = (keys % n_columns).astype(matrix.indices.dtype)
    return sparse.csr_array((values, columns, matrix.indptr), (matrix.shape[0], n_columns))
