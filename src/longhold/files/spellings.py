"""Work out how a file spells each column's numbers or dates."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from longhold.files.date_spellings import are_dates, find_order, respell_dates
from longhold.files.number_spellings import possible_marks, respell_numbers
from longhold.files.tables import CsvFile, ParquetFile
from longhold.text import is_text, without_missing

Respell = Callable[[pa.Array], pa.Array]
_CELLS_OF_EVIDENCE = 2_000


class Conventions(NamedTuple):
    """What the user says of a file. None leaves it to the file's own evidence."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None


def find_spellings(
    file: CsvFile | ParquetFile, head: pa.Table, positions: list[int], conventions: Conventions
) -> dict[int, Respell]:
    """For each of these columns that holds numbers or dates as text, how to make them plain."""
    texts = {
        j: without_missing(head.column(j).combine_chunks()).drop_null()[:_CELLS_OF_EVIDENCE]
        for j in positions
        if is_text(head.column(j).type)
    }
    marks = {j: possible_marks(cells) for j, cells in texts.items()}
    certain = {mark for mark in marks.values() if len(mark) == 1}
    usual_mark = conventions.decimal or (certain.pop() if len(certain) == 1 else None)

    spellings: dict[int, Respell] = {}
    for j, cells in texts.items():
        try:
            if marks[j]:
                mark = marks[j] if len(marks[j]) == 1 else usual_mark or _undisputed_mark(cells)
                spellings[j] = partial(respell_numbers, mark=mark)
            elif are_dates(cells):
                whole_column = (rows.table.column(j).combine_chunks() for rows in file.batches())
                order = conventions.date_order or find_order(whole_column)
                spellings[j] = partial(respell_dates, order=order)
        except ValueError as error:
            raise ValueError(f"column {file.names[j]!r}: {error}") from None
    return spellings


def _undisputed_mark(cells: pa.Array) -> str:
    with_comma = cells.filter(pc.match_substring_regex(cells, r"\d,\d"))
    if len(with_comma):
        raise ValueError(
            f"the comma in {with_comma[0].as_py()!r} could mark decimals or thousands; "
            "pass --decimal comma or --decimal point"
        )
    return "."
