"""Write CSV that is safe to open in a spreadsheet, and to show on a terminal."""

import csv
import re
from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any, BinaryIO

from longhold.cli.terminal import printable

# Where a spreadsheet would start a formula, also one that splits cells at semicolons or tabs.
# A sign alone, or with only a number after it, starts none.
_SIGN = r"[-=+@\uff0d\uff1d\uff0b\uff20]"
_FORMULA = re.compile(
    rf"(^(?=[\t\r]|\s*{_SIGN})|(?<=[;\t])(?= *{_SIGN}))(?![+-]([\d.,]+([eE][+-]?\d+)?)?$)"
)


def write_rows(file: BinaryIO, columns: Iterable[list[Any]]) -> None:
    rows = zip(*(_defused(values, file.isatty()) for values in columns), strict=True)
    # In some Python releases the writer quotes only the line breaks in its own terminator.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    file.write("".join([f"{line[:-2]}\n" for line in lines]).encode())


def _defused(values: list[Any], for_terminal: bool) -> list[Any]:
    @cache
    def defuse(text: str) -> str:
        cell = _FORMULA.sub("'", text)
        return printable(cell) if for_terminal else cell

    return [defuse(value) if isinstance(value, str) else value for value in values]
