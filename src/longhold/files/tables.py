"""What every table file provides, whatever its format."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

BATCH_ROWS = 16_384
MAX_FILE_COLUMNS = 20_000
MAX_ROW_BYTES = 1 << 20
_BATCH_BYTES = 1 << 25


class Rows(NamedTuple):
    table: pa.Table  # all the file's columns
    numbers: np.ndarray  # each row's number as a spreadsheet would show it

    def column(self, j: int) -> pa.Array:
        return one_chunk(self.table.column(j))

    def where(self, is_kept: np.ndarray) -> "Rows":
        return self if is_kept.all() else Rows(self.table.filter(is_kept), self.numbers[is_kept])


class TableFile:
    """Can be read any number of times."""

    names: tuple[str, ...]
    expected_rows: int | None
    has_typed_numbers = True  # so text that spells a number one way says nothing of the others
    may_group_by_points = False  # so that "1.234" needs evidence

    def batches(self) -> Iterator[Rows]:
        raise NotImplementedError


def one_chunk(column: pa.ChunkedArray) -> pa.Array:
    """Without the copy that `combine_chunks` makes even of a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def batch_rows(bytes_per_row: int) -> int:
    """`BATCH_ROWS`, or fewer where rows are long."""
    return min(BATCH_ROWS, _BATCH_BYTES // (bytes_per_row + 1) + 1)


def limit_columns(n_columns: int) -> None:
    if n_columns > MAX_FILE_COLUMNS:
        raise ValueError(
            f"there are {n_columns:,} columns, and the limit for a file is {MAX_FILE_COLUMNS:,}"
        )
