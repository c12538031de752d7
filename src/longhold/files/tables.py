"""CSV and Parquet files, read a batch at a time."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from longhold.files.csv_layout import find_layout

BATCH_ROWS = 16_384
_BATCH_BYTES = 1 << 25
_BLOCK_BYTES = 1 << 20  # also the limit on the length of a line
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


class Rows(NamedTuple):
    table: pa.Table  # all the file's columns
    numbers: np.ndarray  # each row's number as a spreadsheet would show it


def open_table(path: Path, *, encoding: str, landmark: str | None) -> "CsvFile | ParquetFile":
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return ParquetFile(path)
    if signature == b"PK\x03\x04":
        raise ValueError("this is a zip archive or a workbook, not CSV or Parquet")
    return CsvFile(path, encoding, landmark)


class ParquetFile:
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(path, buffer_size=_BLOCK_BYTES, pre_buffer=False)
        names = self._file.schema_arrow.names
        self.names = tuple("" if name.startswith("__index_level_") else name for name in names)
        self.expected_rows: int | None = self._file.metadata.num_rows

    def batches(self) -> Iterator[Rows]:
        first = 1
        for batch in self._file.iter_batches(
            min(BATCH_ROWS, _BATCH_BYTES // (8 * len(self.names)))
        ):
            yield Rows(pa.table(batch), np.arange(first, first + len(batch)))
            first += len(batch)


class CsvFile:
    """Every cell is read as text: what it means is for the model's columns to say."""

    def __init__(self, path: Path, encoding: str, landmark: str | None) -> None:
        self._path, self._encoding = path, encoding
        with pa.input_stream(path) as stream:
            start = stream.read(_BLOCK_BYTES)
        try:
            head = codecs.getincrementaldecoder(encoding)().decode(start).removeprefix("\ufeff")
        except UnicodeError:
            raise self._encoding_error() from None
        self._layout = find_layout(head, landmark)
        self.names = self._layout.names
        is_compressed = path.suffix in (".gz", ".bz2", ".zst")
        lines_per_byte = len(head.splitlines()) / len(start)
        self.expected_rows = None if is_compressed else round(path.stat().st_size * lines_per_byte)

    def batches(self) -> Iterator[Rows]:
        rows = None
        for rows in _regrouped(map(_without_blank_rows, self._blocks())):
            yield rows
        if rows is not None:
            _refuse_total(rows)

    def _blocks(self) -> Iterator[Rows]:
        misfits: list[pyarrow.csv.InvalidRow] = []

        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            misfits.append(row)
            return "error" if row.text.strip(f' \t"\x1a{self._layout.separator}') else "skip"

        first = self._layout.header_line + 1
        try:
            with self._open(skip_if_blank) as reader:
                for block in reader:
                    skipped = [row.number for row in misfits]
                    numbers = np.arange(first, first + len(block) + len(skipped))
                    numbers = numbers[~np.isin(numbers, skipped)][: len(block)]
                    yield Rows(pa.table(block), numbers)
                    first = numbers[-1] + 1 if len(block) else first
                    del misfits[: sum(number < first for number in skipped)]
        except (pa.ArrowInvalid, UnicodeError) as error:
            if "Expected" in str(error) and misfits:
                row = misfits[-1]
                raise ValueError(
                    f"row {row.number} has {row.actual_columns} cells, but the header has "
                    f"{row.expected_columns}: {row.text[:80]!r}"
                ) from None
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise self._encoding_error() from None
            if "straddl" in str(error):
                raise ValueError(
                    f"near row {first}, a quote is not closed or a row is over 1 MiB"
                ) from None
            if "Empty CSV" not in str(error) and "skip initial" not in str(error):
                raise

    def _open(self, on_misfit: object) -> pyarrow.csv.CSVStreamingReader:
        positions = [str(j) for j in range(len(self.names))]
        return pyarrow.csv.open_csv(
            self._path,
            pyarrow.csv.ReadOptions(
                use_threads=False,  # or a row's number is not known
                block_size=_BLOCK_BYTES * (4 if len(positions) > 256 else 1),
                skip_rows=self._layout.header_line,
                column_names=positions,
                encoding=self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_misfit,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )

    def _encoding_error(self) -> ValueError:
        return ValueError(
            f"this is not {self._encoding} text; name its encoding with --encoding, "
            "such as cp1252 or utf-16"
        )


def _without_blank_rows(rows: Rows) -> Rows:
    is_blank = np.ones(len(rows.table), bool)
    for column in rows.table.itercolumns():
        is_blank &= pc.utf8_is_space(column).fill_null(True).to_numpy()
        if not is_blank.any():
            return rows
    return Rows(rows.table.filter(~is_blank), rows.numbers[~is_blank])


def _regrouped(blocks: Iterator[Rows]) -> Iterator[Rows]:
    """Batches of `BATCH_ROWS`, or fewer where rows are long."""
    table, numbers = None, np.empty(0, int)
    for block in blocks:
        table = block.table if table is None else pa.concat_tables([table, block.table])
        numbers = np.r_[numbers, block.numbers]
        bytes_per_row = block.table.get_total_buffer_size() // max(len(block.table), 1)
        size = min(BATCH_ROWS, _BATCH_BYTES // (bytes_per_row + 1) + 1)
        while len(table) >= size:
            yield Rows(table[:size], numbers[:size])
            table, numbers = table[size:], numbers[size:]
    if len(numbers):
        yield Rows(table, numbers)


def _refuse_total(last: Rows) -> None:
    *above, bottom = last.table.column(0).to_pylist()
    if bottom and _TOTAL.fullmatch(bottom) and above and bottom not in above:
        raise ValueError(f"row {last.numbers[-1]} looks like a row of totals; remove it")
