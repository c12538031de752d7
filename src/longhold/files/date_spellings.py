"""Dates as people write them: 31/01/2026, 1/31/26 3:04 PM, 31.01.2026, 31 Jan 2026."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from longhold.errors import RowError
from longhold.text import ISO_DATE

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    rf"\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_TIME = r"(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?((?i:[ap]m))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_CELL = re.compile(rf"^\s*({'|'.join(_DATES)})(?:(?:T|,? ){_TIME})?\s*$")
_NEEDS_ORDER = r"^\s*\d\d?[-/.]\d"
_NAMED_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
_ORDERED_FORMATS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}


def are_dates(cells: pa.Array) -> bool:
    return pc.match_substring_regex(cells, _CELL.pattern).true_count > len(cells) / 2


def find_order(batches: Iterable[pa.Array]) -> str | None:
    """Whether days or months come first, from the first date that can be read only one way."""
    cell = ""
    for cells in batches:
        doubtful = cells.filter(pc.match_substring_regex(cells, _NEEDS_ORDER))
        if not cell and not len(doubtful) and cells.null_count < len(cells):
            break  # the column is spelled in a way that has no such order
        for cell in doubtful.unique().to_pylist():
            orders = [order for order in _ORDERED_FORMATS if _to_iso(cell, order) != cell]
            if len(orders) == 1:
                return orders[0]
    return "dmy" if re.match(r"\s*\d+\.", cell) else None  # dots always put the day first


def respell_dates(cells: pa.Array, order: str | None) -> pa.Array:
    """Rewrite the cells that are dates in ISO 8601, and leave the others as they are."""
    if pc.all(pc.match_substring_regex(cells, ISO_DATE)).as_py():
        return cells
    encoded = cells.dictionary_encode()
    respelled = []
    for cell in encoded.dictionary.to_pylist():
        readings = {_to_iso(cell, each) for each in ([order] if order else _ORDERED_FORMATS)}
        readings = readings - {cell} or readings
        if len(readings) > 1:
            raise RowError(
                f"{cell!r} could have the day or the month first; "
                "pass --date-order dmy or --date-order mdy",
                pc.index(cells, cell).as_py(),
            )
        respelled.append(readings.pop())
    return pa.array(respelled, cells.type).take(encoded.indices)


def _to_iso(cell: str, order: str) -> str:
    match = _CELL.match(cell)
    date = match and _read_date(match[1], order)
    if not match or not date:
        return cell
    hour, minute, second, half, zone = match.groups("")[1:]
    if not hour:
        return date
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f"{date}T{hours:02}:{minute}{second}{zone.replace('UTC', 'Z')}"


@lru_cache(maxsize=1 << 16)
def _read_date(date: str, order: str) -> str | None:
    words = " ".join(re.findall(r"\w+", date))
    for pattern in (*_ORDERED_FORMATS[order], *_NAMED_FORMATS):
        try:
            return datetime.strptime(words, pattern).date().isoformat()
        except ValueError:
            continue
    return None
