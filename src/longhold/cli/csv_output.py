"""Write CSV that is safe to open in a spreadsheet, and to show on a terminal."""

import re
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, BinaryIO

from longhold.cli.terminal import printable

# Where a spreadsheet would start a formula, also one that splits cells at semicolons or tabs.
# A sign alone, or with only a number after it, starts none.
_SIGN = r"[-=+@\uff0d\uff1d\uff0b\uff20]"
_FORMULA = re.compile(
    rf"(^(?=[\t\r]|\s*{_SIGN})|(?<=[;\t])(?= *{_SIGN}))(?![+-]([\d.,]+([eE][+-]?\d+)?)?$)"
)
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def write_rows(file: BinaryIO, columns: Iterable[list[Any]]) -> None:
    for_terminal = file.isatty()
    rows = zip(*(_as_cells(values, for_terminal) for values in columns), strict=True)
    file.write("\n".join([*map(",".join, rows), ""]).encode())


def _as_cells(values: list[Any], for_terminal: bool) -> Iterable[str]:
    types = set(map(type, values))
    if types <= {int, float}:
        return map(repr, values)
    as_cell = partial(_as_cell, for_terminal=for_terminal)
    return map(cache(as_cell) if types == {str} else as_cell, values)


def _as_cell(value: Any, for_terminal: bool) -> str:
    cell = "" if value is None else str(value)
    if isinstance(value, str):
        cell = _FORMULA.sub("'", cell)
        cell = printable(cell) if for_terminal else cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
