"""Find a CSV file's separator and header from its first lines."""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from longhold.text import NUMBER, fold

SEPARATORS = "\t;|,"  # on a tie the first wins: a comma is the likeliest to be part of a value
HEAD_ROWS = 200


class CsvLayout(NamedTuple):
    separator: str
    names: tuple[str, ...]
    header_line: int  # from 1; the data starts on the next line


class _Record(NamedTuple):
    cells: list[str]
    last_line: int

    @property
    def n_filled(self) -> int:
        return sum(cell != "" for cell in self.cells)


def find_layout(head: str, landmark: str | None, separators: str) -> CsvLayout:
    """`landmark` is a column's name, if one is known. It tells the header from rows above it."""
    candidates = {separator: _split(head, separator) for separator in separators}
    separator = max(separators, key=lambda candidate: _fit(candidates[candidate], landmark))
    records = candidates[separator]
    if not records:
        raise ValueError("the file is empty")

    width = _usual_width(records)[0]
    fullest = max(record.n_filled for record in records if len(record.cells) == width)
    full = [r for r in records if len(r.cells) == width and r.n_filled > fullest / 2]
    # Below the first full row, one that holds numbers is data, whatever else it holds.
    headers = [r for r in records if r is full[0] or not any(map(_is_number, r.cells))]
    marked = [record for record in headers if _holds(record, landmark)]
    header = next((record for record in marked if record in full), (marked or full)[0])
    counts_columns = header.cells in ([str(j + base) for j in range(width)] for base in (0, 1))
    if not marked and not counts_columns and all(map(_is_number, header.cells)):
        raise ValueError("the first row holds numbers; it must name the columns")
    below = [record for record in records if record.last_line > header.last_line]
    is_underlined = len(below) > 1 and _is_ruling(below[0]) and any(map(_is_number, below[1].cells))
    return CsvLayout(
        separator, tuple(header.cells), (below[0] if is_underlined else header).last_line
    )


def _split(head: str, separator: str) -> list[_Record]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
    records = []
    try:
        for cells in reader:
            record = _Record([cell.strip() for cell in cells], reader.line_num)
            if record.n_filled:
                records.append(record)
            if len(records) == HEAD_ROWS:
                break
    except csv.Error:  # an enormous field, so not this separator
        pass
    return records


def _usual_width(records: list[_Record]) -> tuple[int, int]:
    """The commonest number of cells, the larger on a tie, and how many records have it."""
    counts = Counter(len(record.cells) for record in records)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _fit(records: list[_Record], landmark: str | None) -> tuple[bool, int, int]:
    width, count = _usual_width(records)
    return any(_holds(record, landmark) for record in records), count * (width > 1), width


def _holds(record: _Record, landmark: str | None) -> bool:
    return landmark is not None and fold(landmark) in map(fold, record.cells)


def _is_ruling(record: _Record) -> bool:
    """A row of dashes, or of units that are only signs."""
    return re.fullmatch(r"[-=_%$€£]+", "".join(record.cells)) is not None


def _is_number(cell: str) -> bool:
    return re.match(NUMBER, cell) is not None
