"""What kind of values a column holds, and how each kind becomes floats. NaN means missing."""

import re
import zlib
from collections.abc import Callable
from enum import StrEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longhold import text
from longhold.errors import RowError

_STRAY_SHARE = 0.05  # of cells that may be text in what is still taken for a column of numbers
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_FEW_CATEGORIES = 20
_LONG_RUN = 50
_WITH_UNIT = r"^[+-]?(\d+ |\d*[.,]\d+ ?)\D{1,6}$"
_FEW_CELLS = 32  # which Python converts faster than Arrow can start to
_SPECIAL_WORDS = pa.array([*text.MISSING, "true", "false"])
_PLAIN_WORDS = r"^(\d+(-\d+)*|\d*[a-z]\w*([ -/:@]\w+)*)$"  # which `_hash` would not respell
_ZONE = r"\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)$"


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    EMPTY = "empty"  # no value had been seen at calibration, so any is accepted


def kind_of(column: pa.Array) -> Kind:
    """Decide from the values, so that `None`, NaN and an empty cell cannot differ."""
    if pa.types.is_dictionary(column.type):
        return Kind.CATEGORY if column.null_count < len(column) else Kind.EMPTY
    if text.is_text(column.type):
        return _kind_of_text(text.without_missing(column).drop_null())
    if pc.all(column.is_null(nan_is_null=True)).as_py():
        return Kind.EMPTY
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Kind.DATE
    return Kind.CATEGORY if pa.types.is_boolean(column.type) else Kind.NUMBER


def to_floats(column: pa.Array, kind: Kind) -> np.ndarray:
    """Numbers as they are, dates as seconds since 1970 (UTC), categories as hashes."""
    if pa.types.is_nested(column.type):
        raise RowError(f"expected a number, text or a date in each cell, not {column.type}", 0)
    if kind is Kind.CATEGORY:
        return _map_distinct(column, _hash_all)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if kind is Kind.DATE:
        return _to_seconds(column)
    if kind is Kind.EMPTY and not (
        pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    ):
        return _map_distinct(column, partial(_map, _number_or_hash))
    return _to_numbers(column)


def _kind_of_text(cells: pa.Array) -> Kind:
    if len(cells) == 0:
        return Kind.EMPTY
    if not _share(cells, r"^([-+.\d]|(?i:inf))"):
        return Kind.CATEGORY
    if _share(cells, text.ISO_DATE) > 0.5:
        return Kind.DATE
    if _share(cells, _WITH_UNIT) > 0.5 and len(cells.unique()) > _FEW_CATEGORIES:
        return Kind.NUMBER  # and so refused, which is better than "12.5 kg" as a category
    if text.has_codes(cells):
        return Kind.CATEGORY
    is_numeric = pc.match_substring_regex(cells, text.NUMBER)
    first_word = pc.index(is_numeric, False).as_py()
    if first_word < 0 or _are_plainly_numbers(cells[:first_word]):
        return Kind.NUMBER  # and refused at the row where it turns to text, if it does
    numbers = is_numeric.true_count / len(cells)
    if numbers < 0.5:
        return Kind.CATEGORY
    # A few words among numbers are a mistake to report, not a reason to lose the numbers' order.
    has_fractions = _share(cells, r"^[+-]?\d*\.\d+$") > 0
    has_one_stray = round(len(cells) * (1 - numbers)) == 1 and len(cells) >= 10
    is_number = numbers >= 1 - _STRAY_SHARE or has_fractions or has_one_stray
    return Kind.NUMBER if is_number else Kind.CATEGORY


def _are_plainly_numbers(run: pa.Array) -> bool:
    """Whether a run of numbers is too long and too varied to be the start of a list of codes."""
    return len(run) >= _LONG_RUN and len(run.unique()) > _FEW_CATEGORIES


def _to_numbers(column: pa.Array) -> np.ndarray:
    if text.is_text(column.type):
        cells, column = column, text.parse_floats(column)
        if column is None:
            _require(text.without_missing(cells), text.NUMBER, "a number")
    elif pa.types.is_duration(column.type) or pa.types.is_time(column.type):
        ticks = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
        return _to_numbers(ticks) / _TICKS_PER_SECOND[column.type.unit]
    elif pa.types.is_temporal(column.type):
        _require(column.cast(pa.string()), text.NUMBER, "a number")
        return np.full(len(column), np.nan)
    if not pa.types.is_float64(column.type):
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy(zero_copy_only=False)


def _to_seconds(column: pa.Array) -> np.ndarray:
    if not (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        cells = text.without_missing(column.cast(pa.string()))
        _require(cells, text.ISO_DATE, "a date such as 2026-01-31")
        cells = pc.replace_substring_regex(cells, r"(\.\d{6})\d+", r"\1")
        has_zone = pc.match_substring_regex(cells, _ZONE)
        zoned = _parse_dates(pc.if_else(has_zone, cells, None), "UTC").cast(pa.timestamp("us"))
        column = pc.coalesce(zoned, _parse_dates(pc.if_else(has_zone, None, cells), None))
    return _to_numbers(column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _parse_dates(cells: pa.Array, zone: str | None) -> pa.Array:
    try:
        return cells.cast(pa.timestamp("us", zone))
    except pa.ArrowInvalid as error:  # well formed, like 2026-02-30; Arrow quotes the cell
        cell = str(error).split("'")[1]
        raise RowError(f"{cell!r} is not a date", pc.index(cells, cell).as_py()) from None


def _hash(value: object) -> float:
    spelled = text.fold(text.spell(value))
    if spelled in text.MISSING:
        return np.nan
    spelled = spelled.removesuffix(".")
    return zlib.crc32({"true": "1", "false": "0"}.get(spelled, spelled).encode())


def _hash_all(values: pa.Array) -> np.ndarray:
    """`_hash` of each. Of many, most are spelled plainly but for their case."""
    if len(values) <= _FEW_CELLS or not (
        text.is_text(values.type) or pa.types.is_integer(values.type)
    ):
        return _map(_hash, values)
    words = pc.ascii_lower(values.cast(pa.large_string())).fill_null("")
    hashes = np.fromiter(
        map(zlib.crc32, words.view(pa.large_binary()).to_pylist()), float, len(words)
    )
    is_plain = pc.and_not(
        pc.match_substring_regex(words, _PLAIN_WORDS), pc.is_in(words, _SPECIAL_WORDS)
    )
    others = pc.indices_nonzero(pc.invert(is_plain))
    hashes[others.to_numpy()] = _map(_hash, values.take(others))
    return hashes


def _number_or_hash(value: object) -> float:
    """Text becomes a number of random magnitude, since such a column is cut on a log scale."""
    spelled = text.fold(text.spell(value))
    if spelled in text.MISSING_NUMBER:
        return np.nan
    if re.match(text.NUMBER, spelled):
        return float(spelled)
    return np.exp(_hash(spelled) / 2**32 * 30 - 10)


def _map(convert: Callable[[object], float], values: pa.Array) -> np.ndarray:
    return np.array(
        [np.nan if value is None else convert(value) for value in values.to_pylist()], float
    )


def _map_distinct(column: pa.Array, convert: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    if len(column) <= _FEW_CELLS:
        return convert(column)
    if pa.types.is_dictionary(column.type) and len(column.dictionary) > len(column):
        column = column.dictionary_decode()
    encoded = column.dictionary_encode()
    floats = pa.array(convert(encoded.dictionary))
    return floats.take(encoded.indices).to_numpy(zero_copy_only=False)


def _share(cells: pa.Array, pattern: str) -> float:
    return pc.match_substring_regex(cells, pattern).true_count / len(cells)


def _require(cells: pa.Array, pattern: str, expected: str) -> None:
    row = pc.index(pc.match_substring_regex(cells, pattern), False).as_py()
    if row >= 0:
        raise RowError(f"{cells[row].as_py()[:80]!r} is not {expected}", row)
