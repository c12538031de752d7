"""Excel workbooks. A sheet is copied to CSV, and so is read by the same rules."""

import csv
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from longhold.files.csv_files import CsvFile
from longhold.files.csv_layout import HEAD_ROWS
from longhold.files.tables import TableFile
from longhold.files.text_files import TextFile
from longhold.text import fold

MAX_UNPACKED_BYTES = 2 << 30  # a sheet is read whole


def open_workbook(
    path: Path, sheet_name: str | None, landmark: str | None, copy: Path
) -> TableFile:
    try:
        _limit_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, sheet_name, landmark)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"cannot read this as an Excel workbook ({error}); if it is an archive, unpack it"
        ) from None
    with copy.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text).writerows(_rows_of(sheet))
    table = CsvFile(TextFile(copy), landmark, separators=",")
    table.has_typed_numbers = True
    return table


def _limit_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than the limit of 2 GiB; use CSV or Parquet")


def _choose_sheet(book: CalamineWorkbook, name: str | None, landmark: str | None) -> CalamineSheet:
    """The named sheet, or else the only visible one that could be the table."""
    present = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        names = [sheet.name for sheet in present if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet.name for sheet in present if fold(sheet.name) == fold(name)]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    sheets = [sheet for sheet in sheets if _mentions(sheet, landmark)] or sheets
    if len(sheets) != 1:
        choices = ", ".join(repr(sheet.name) for sheet in sheets or present)
        raise ValueError(f"choose a sheet with --sheet: {choices}")
    return sheets[0]


def _mentions(sheet: CalamineSheet, name: str | None) -> bool:
    cells = (cell for row in islice(sheet.iter_rows(), HEAD_ROWS) for cell in row)
    return name is not None and fold(name) in (fold(str(cell)) for cell in cells)


def _rows_of(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Rows from the sheet's first. A cell merged downwards counts in each of its rows."""
    left = sheet.start[1] if sheet.start else 0
    merged_until: dict[int, dict[int, int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top and 0 <= column - left < sheet.width:
            merged_until.setdefault(top, {})[column - left] = bottom
    above: list[Any] = []
    merged: dict[int, int] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        row = list(map(_plain, cells))
        for column, bottom in merged.items():
            if number <= bottom:
                row[column] = above[column]
        merged |= merged_until.get(number, {})
        yield (above := row)


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):  # as every number in a sheet is
        return int(cell) if cell.is_integer() else cell
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
