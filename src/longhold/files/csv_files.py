"""CSV files, read a batch at a time."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from longhold.files.csv_layout import SEPARATORS, find_layout
from longhold.files.tables import MAX_ROW_BYTES, Rows, TableFile, batch_rows, limit_columns
from longhold.files.text_files import TextFile

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


class CsvFile(TableFile):
    """Every cell is read as text: what it means is for the model's columns to say."""

    def __init__(self, text: TextFile, landmark: str | None, separators: str = SEPARATORS) -> None:
        self._text = text
        head = text.head(MAX_ROW_BYTES)
        n_lines = head.count("\n") or head.count("\r")
        if not n_lines and len(head) >= MAX_ROW_BYTES - 1:
            raise ValueError("the first row is longer than the limit of 1 MiB; too many columns?")
        self._layout = find_layout(head, landmark, separators)
        self.names = self._layout.names
        limit_columns(len(self.names))
        self.has_typed_numbers, self.may_group_by_points = False, self._layout.separator == ";"
        n_rows = text.path.stat().st_size * n_lines // len(head.encode(text.encoding))
        self.expected_rows = None if text.compression else n_rows

    def batches(self) -> Iterator[Rows]:
        blocks = (self._without_headers(_without_blank_rows(block)) for block in self._blocks())
        rows = None
        for rows in _regrouped(blocks):
            yield rows
        if rows is not None:
            _refuse_total(rows)
            self._refuse_open_quote(rows)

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
                    yield Rows(pa.Table.from_batches([block]), numbers)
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
                raise self._text.encoding_error() from None
            if "straddl" in str(error):
                raise ValueError(
                    f"near row {first}, a quote is not closed or a row is over 1 MiB"
                ) from None
            if "Empty CSV" not in str(error) and "skip initial" not in str(error):
                raise

    def _open(self, on_misfit: object) -> pyarrow.csv.CSVStreamingReader:
        positions = [str(j) for j in range(len(self.names))]
        return pyarrow.csv.open_csv(
            self._text.open_bytes(),  # left to the reader, which may be reading ahead in it
            pyarrow.csv.ReadOptions(
                use_threads=False,  # or a row's number is not known
                block_size=MAX_ROW_BYTES * (4 if len(positions) > 256 else 1),
                skip_rows=self._layout.header_line,
                column_names=positions,
                encoding=self._text.encoding,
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

    def _without_headers(self, rows: Rows) -> Rows:
        """Files that were joined end to end repeat their header."""
        is_header = np.ones(len(rows.table), bool)
        for column, name in zip(rows.table.itercolumns(), self.names, strict=True):
            is_header &= (
                pc.equal(pc.utf8_trim(column, " \ufeff"), name).fill_null(not name).to_numpy()
            )
            if not is_header.any():
                break
        return rows.where(~is_header)

    def _refuse_open_quote(self, last: Rows) -> None:
        """Arrow lets the end of the file close a quote, so one cell can swallow many rows."""
        swallowed = (last.table.column(-1)[-1].as_py() or "").strip().splitlines()[1:]
        counts = {line.count(self._layout.separator) for line in swallowed if line}
        if len(self.names) > 1 and counts and min(counts) >= len(self.names) - 1:
            raise ValueError(f"row {last.numbers[-1]} opens a quote that is not closed")


def _without_blank_rows(rows: Rows) -> Rows:
    is_blank = np.ones(len(rows.table), bool)
    for column in rows.table.itercolumns():
        is_blank &= pc.utf8_is_space(column).fill_null(True).to_numpy()
        if not is_blank.any():
            break
    return rows.where(~is_blank)


def _regrouped(blocks: Iterator[Rows]) -> Iterator[Rows]:
    waiting: list[Rows] = []
    for block in blocks:
        waiting.append(block)
        size = batch_rows(block.table.get_total_buffer_size() // max(len(block.table), 1))
        while sum(len(rows.numbers) for rows in waiting) >= size:
            table, numbers = _joined(waiting)
            yield Rows(table[:size].combine_chunks(), numbers[:size])
            waiting = [Rows(table[size:], numbers[size:])]
    if any(len(rows.numbers) for rows in waiting):
        yield _joined(waiting)


def _joined(blocks: list[Rows]) -> Rows:
    tables, numbers = zip(*blocks, strict=True)
    return Rows(pa.concat_tables(tables), np.concatenate(numbers))


def _refuse_total(last: Rows) -> None:
    *above, bottom = last.table.column(0).to_pylist()
    if bottom and _TOTAL.fullmatch(bottom) and above and bottom not in above:
        raise ValueError(f"row {last.numbers[-1]} looks like a row of totals; remove it")
