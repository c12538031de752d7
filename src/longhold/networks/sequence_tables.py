"""The sequences that users pass, joined into one table of their steps."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longhold.errors import RowError
from longhold.estimators.frames import is_data_frame, is_pandas


class Joined(NamedTuple):
    table: Any
    lengths: np.ndarray

    @contextmanager
    def naming_sequences(self) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            sequence = int(self.lengths.cumsum().searchsorted(error.row, side="right"))
            step = error.row - int(self.lengths[:sequence].sum())
            within = RowError(error.problem, step, error.column)
            raise ValueError(f"sequence {sequence}, {within}") from None


def join(X: Any) -> Joined:
    """Each sequence is a table with a row for each step, or a list of single values."""
    if is_data_frame(X) or not hasattr(X, "__len__") or len(X) == 0:
        raise ValueError(
            "expected one or more sequences: a list with a table of (steps, columns) for each, "
            "or an array of (sequences, steps, columns)"
        )
    if isinstance(X, np.ndarray) and X.ndim in (2, 3) and X.size:
        return Joined(X.reshape(len(X) * X.shape[1], -1), np.full(len(X), X.shape[1]))

    tables = [_as_table(sequence, position) for position, sequence in enumerate(X)]
    columns = [_columns_of(table) for table in tables]
    for position, these in enumerate(columns):
        if these != columns[0]:
            raise ValueError(
                f"the columns of sequence {position} ({these}) are not those of sequence 0 "
                f"({columns[0]})"
            )
    return Joined(_concatenate(tables), np.array([len(table) for table in tables]))


def _as_table(sequence: Any, position: int) -> Any:
    table = sequence if is_data_frame(sequence) else np.asarray(sequence)
    if len(table.shape) not in (1, 2) or 0 in table.shape:
        raise ValueError(
            f"sequence {position} has the shape {table.shape}, but must be (steps, columns) "
            "with at least one of each"
        )
    return table[:, None] if len(table.shape) == 1 else table


def _columns_of(table: Any) -> int | list[str]:
    if not is_data_frame(table):
        return table.shape[1]
    return sorted(map(str, table.column_names if isinstance(table, pa.Table) else table.columns))


def _concatenate(tables: list[Any]) -> Any:
    if is_pandas(tables[0]):
        return sys.modules["pandas"].concat(tables)
    if is_data_frame(tables[0]):
        return pa.concat_tables(map(pa.table, tables), promote_options="permissive")
    return np.concatenate(tables)
