"""Dates as people write them: 31/01/2026, 1/31/26 3:04 PM, 31.01.2026, 31 Jan 2026."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache, partial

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
_DATE = "|".join(_DATES)
_TIME = r"(?:T|,? )(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?((?i:[ap]m))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_CELL = rf"^\s*({_DATE})({_TIME})?\s*$"
_HALVES = r"^(?P<date>.*?)(?P<time>(?:T|,? )\d\d?:.*)?$"
_NEEDS_ORDER = r"^\s*\d\d?[-/.]\d"
_NAMED_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
_ORDERED_FORMATS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}


def are_dates(cells: pa.Array) -> bool:
    return pc.match_substring_regex(cells, _CELL).true_count > len(cells) / 2


def find_order(batches: Iterable[pa.Array]) -> str | None:
    """Whether days or months come first, from the first date that can be read only one way."""
    last = ""
    for cells in batches:
        doubtful = cells.filter(pc.match_substring_regex(cells, _NEEDS_ORDER)).unique()
        if not len(doubtful):
            if not last and cells.null_count < len(cells):
                break  # the column is spelled in a way that has no such order
            continue
        is_dmy, is_mdy = (_to_iso(doubtful, order).is_valid() for order in ("dmy", "mdy"))
        if (row := pc.index(pc.xor(is_dmy, is_mdy), True).as_py()) >= 0:
            return "dmy" if is_dmy[row].as_py() else "mdy"
        last = doubtful[-1].as_py()
    return "dmy" if re.match(r"\s*\d+\.", last) else None  # dots always put the day first


def respell_dates(cells: pa.Array, order: str | None) -> pa.Array:
    """Rewrite the cells that are dates in ISO 8601, and leave the others as they are."""
    if pc.all(pc.match_substring_regex(cells, ISO_DATE)).as_py():
        return cells
    encoded = cells.dictionary_encode()
    readings = [
        _to_iso(encoded.dictionary, each) for each in ([order] if order else _ORDERED_FORMATS)
    ]
    if (at := pc.index(pc.equal(readings[0], readings[-1]), False).as_py()) >= 0:
        cell = encoded.dictionary[at].as_py()
        raise RowError(
            f"{cell!r} could have the day or the month first; "
            "pass --date-order dmy or --date-order mdy",
            pc.index(cells, cell).as_py(),
        )
    return pc.coalesce(*readings, encoded.dictionary).take(encoded.indices)


def _to_iso(cells: pa.Array, order: str) -> pa.Array:
    """Null where a cell is no date. Days and times repeat even where the whole cells do not."""
    dates, times = pc.extract_regex(pc.utf8_trim_whitespace(cells), _HALVES).flatten()
    return pc.binary_join_element_wise(
        _map_distinct(dates, partial(_read_date, order=order)),
        _map_distinct(times, _read_time),
        pa.scalar("", cells.type),
    )


def _map_distinct(cells: pa.Array, convert: Callable[[str], str | None]) -> pa.Array:
    encoded = cells.dictionary_encode()
    converted = pa.array(list(map(convert, encoded.dictionary.to_pylist())), cells.type)
    return converted.take(encoded.indices)


@lru_cache(maxsize=1 << 17)  # holds every second of a day
def _read_time(time: str) -> str | None:
    if not (match := re.fullmatch(_TIME, time)):
        return None if time else ""
    hour, minute, second, half, zone = match.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f"T{hours:02}:{minute}{second}{zone.replace('UTC', 'Z')}"


@lru_cache(maxsize=1 << 16)
def _read_date(date: str, order: str) -> str | None:
    if not re.fullmatch(_DATE, date):
        return None
    words = " ".join(re.findall(r"\w+", date))
    for pattern in _ORDERED_FORMATS[order] if re.match(_NEEDS_ORDER, date) else _NAMED_FORMATS:
        try:
            return datetime.strptime(words, pattern).date().isoformat()
        except ValueError:
            continue
    return None
