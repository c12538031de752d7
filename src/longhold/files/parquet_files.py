"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from longhold.files.tables import Rows, TableFile, batch_rows, limit_columns

_BUFFER_BYTES = 1 << 16  # for each column


class ParquetFile(TableFile):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        names = self._file.schema_arrow.names
        limit_columns(len(names))
        self.names = tuple("" if name.startswith("__index_level_") else name for name in names)
        self.expected_rows = self._file.metadata.num_rows

    def batches(self) -> Iterator[Rows]:
        first = 1
        for batch in self._file.iter_batches(batch_rows(8 * len(self.names))):
            yield Rows(pa.Table.from_batches([batch]), np.arange(first, first + len(batch)))
            first += len(batch)
