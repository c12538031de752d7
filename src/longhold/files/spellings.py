"""Work out how a file spells each column's numbers or dates."""

from collections.abc import Callable, Iterable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from longhold.files.conventions import Conventions
from longhold.files.date_spellings import are_dates, find_order, respell_dates
from longhold.files.number_spellings import (
    possible_marks,
    respell_doubtful_numbers,
    respell_numbers,
)
from longhold.files.reading_ahead import read_ahead
from longhold.files.tables import Rows, TableFile
from longhold.text import has_codes, is_text, without_missing

Respell = Callable[[pa.Array], pa.Array]
_CELLS_OF_EVIDENCE = 2_000


def first_values(file: TableFile, head: Rows, positions: Iterable[int]) -> dict[int, pa.Array]:
    """For each of these columns that is text, its values in the first batch that has any."""

    def values(rows: Rows, j: int) -> pa.Array:
        return without_missing(rows.column(j)).drop_null()

    found = {j: values(head, j) for j in positions if is_text(head.table.column(j).type)}
    batches = file.batches()
    while (empty := [j for j in found if not len(found[j])]) and (rows := next(batches, None)):
        found |= {j: values(rows, j) for j in empty}
    return found


def find_spellings(
    file: TableFile, values: dict[int, pa.Array], conventions: Conventions
) -> dict[int, Respell]:
    """For each column that holds numbers or dates, how to make them plain.

    A respelling raises a `RowError` at a cell that could be read in two ways.
    """
    evidence = {j: cells[:_CELLS_OF_EVIDENCE] for j, cells in values.items()}
    marks = {j: possible_marks(cells) for j, cells in evidence.items()}
    certain = {mark for mark in marks.values() if len(mark) == 1}
    doubted = ".," if file.may_group_by_points or "," in certain else ","
    shared = certain.pop() if len(certain) == 1 else None
    if shared == "," and file.has_typed_numbers:
        shared = None

    spellings: dict[int, Respell] = {}
    for j, cells in evidence.items():
        if marks[j]:
            mark = marks[j] if len(marks[j]) == 1 else conventions.decimal or shared
            spellings[j] = (
                partial(respell_numbers, mark=mark)
                if mark
                else partial(respell_doubtful_numbers, doubted=doubted)
            )
        elif are_dates(cells):
            whole_column = (rows.column(j) for rows in file.batches())
            order = conventions.date_order or find_order(whole_column)
            spellings[j] = partial(respell_dates, order=order)
    return spellings


def find_codes(file: TableFile, values: dict[int, pa.Array]) -> set[int]:
    """The columns that start as whole numbers, but hold a code such as 007 anywhere."""
    whole = {j for j, cells in values.items() if pc.all(pc.utf8_is_digit(cells)).as_py()}
    codes: set[int] = set()
    for rows in read_ahead(file.batches()) if whole else ():
        codes |= {j for j in whole - codes if has_codes(pc.utf8_trim_whitespace(rows.column(j)))}
    return codes
