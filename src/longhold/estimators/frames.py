"""One view of the tables that users pass: arrays, pandas, Polars and Arrow."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from longhold.files.tables import one_chunk

_AWKWARD_TEXT = (pa.string(), pa.string_view(), pa.binary(), pa.large_binary())


class Frame(NamedTuple):
    """A table whose columns are converted only when asked for."""

    shape: tuple[int, int]
    names: tuple[str, ...] | None
    column: Callable[[int], pa.Array]
    numbers: np.ndarray | None = None  # the whole table, if it is at hand as a numeric array
    matrix: sparse.csr_array | None = None  # likewise, if it is sparse

    def head(self, n_rows: int) -> "Frame":
        return Frame(
            (min(n_rows, self.shape[0]), self.shape[1]),
            self.names,
            lambda j: self.column(j)[:n_rows],
            None if self.numbers is None else self.numbers[:n_rows],
            None if self.matrix is None else self.matrix[:n_rows],
        )


def is_data_frame(X: Any) -> bool:
    return is_pandas(X) or (hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"))


def as_frame(X: Any) -> Frame:
    if is_pandas(X):
        is_numeric = all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in X.dtypes)
        numbers = X.to_numpy() if is_numeric else None
        names = tuple(map(str, X.columns.tolist()))
        series = cache(lambda: [column for _, column in X.items()])  # quicker than `iloc`
        frame = Frame(X.shape, names, lambda j: to_arrow(series()[j]), numbers)
    elif is_data_frame(X):
        table = pa.table(X)
        frame = Frame(table.shape, tuple(table.column_names), lambda j: _plain(table.column(j)))
    elif sparse.issparse(X):
        matrix = sparse.csr_array(_checked(X))
        frame = Frame(
            X.shape, None, lambda j: pa.array(matrix[:, [j]].toarray()[:, 0]), None, matrix
        )
    else:
        array = _as_matrix(X)
        numbers = array if array.dtype.kind in "biuf" else None
        frame = Frame((len(array), array.shape[1]), None, lambda j: to_arrow(array[:, j]), numbers)

    if 0 in frame.shape:
        lacking = "sample(s)" if frame.shape[0] == 0 else "feature(s)"
        raise ValueError(
            f"X is empty: 0 {lacking} (shape={frame.shape}) while a minimum of 1 is required."
        )
    return frame


def is_pandas(X: Any) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def _as_matrix(X: Any) -> np.ndarray:
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        for row, values in enumerate(X):
            if np.ndim(values) == 0 or len(values) != len(X[0]):
                raise ValueError(f"row {row} has {np.size(values)} values, not {len(X[0])}")
    return _checked(
        np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
    )


def _checked(array: Any) -> Any:
    if array.ndim != 2:
        raise ValueError(
            f"expected a table as (rows, columns), but X has shape {array.shape}. Reshape your "
            "data with X.reshape(1, -1) if it is one row, or X.reshape(-1, 1) if it is one column"
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return array


def to_arrow(values: Any) -> pa.Array:
    try:
        return _plain(pa.array(values, from_pandas=True))
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # objects of several types
        return pa.array([None if value is None else str(value) for value in values])


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One chunk, in a string type that Arrow's compute functions all accept."""
    if isinstance(column, pa.ChunkedArray):
        column = one_chunk(column)
    if pa.types.is_dictionary(column.type) and column.type.value_type in _AWKWARD_TEXT:
        return pa.DictionaryArray.from_arrays(column.indices, _plain(column.dictionary))
    return column.cast(pa.large_string()) if column.type in _AWKWARD_TEXT else column
