"""Numbers as spreadsheets write them: 1,234.5, 1.234,5, 1 234,5, (12), 12-, $12 and 12%."""

import pyarrow as pa
import pyarrow.compute as pc

from longhold.errors import RowError
from longhold.text import NUMBER, parse_floats

_SPACES = r" \x{a0}\x{202f}'\x{2019}"
_MINUS = r"\-\x{2212}"
_CURRENCY = r"[$€£¥₹]"


def _pattern(mark: str) -> str:
    grouping = "[" + _SPACES + {".": ",", ",": "."}[mark] + "]"
    digits = rf"(([1-9]\d{{0,2}}({grouping}\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    before = rf"[(+{_MINUS}]?({_CURRENCY}[{_SPACES}]?[{_MINUS}]?)?"
    after = rf"([{_SPACES}]?({_CURRENCY}|%))?[){_MINUS}]?"
    return rf"^\s*{before}{digits}{after}\s*$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


def possible_marks(cells: pa.Array) -> str:
    """The decimal marks under which most of `cells` are numbers: none, one or both."""
    counts = {mark: pc.match_substring_regex(cells, _PATTERNS[mark]).true_count for mark in ".,"}
    most = max(counts.values())
    return "".join(mark for mark in counts if counts[mark] == most > len(cells) / 2)


def respell_doubtful_numbers(cells: pa.Array, doubted: str) -> pa.Array:
    """For a column whose first rows show no decimal mark. `doubted` marks need evidence here."""
    if doubted == "," and (floats := parse_floats(cells)) is not None:
        return floats
    has_doubt = pc.match_substring_regex(cells, rf"\d[{doubted}]\d")
    if not has_doubt.true_count:
        return respell_numbers(cells, ".")
    marks = possible_marks(cells.filter(has_doubt))
    if len(marks) == 2:
        row = pc.index(has_doubt, True).as_py()
        raise RowError(
            f"the mark in {cells[row].as_py()!r} could be for decimals or thousands; "
            "pass --decimal comma or --decimal point",
            row,
        )
    return respell_numbers(cells, marks or ".")


def respell_numbers(cells: pa.Array, mark: str) -> pa.Array:
    """Floats if the cells are plain already; or else text, with each number spelled plainly."""
    floats = parse_floats(cells if mark == "." else _with_marks_swapped(cells))
    # A lone point is a gap, but a lone comma is not.
    if floats is not None and not (floats.null_count and pc.equal(cells, ",").true_count):
        return floats
    plain = pc.replace_substring_regex(cells, rf"[^0-9eE+\-{mark}]|(\d)\D*-\s*$", r"\1")
    plain = pc.replace_substring_regex(plain, "^[+-]+", "")
    plain = pc.replace_substring(plain, mark, ".")
    is_negative = pc.match_substring_regex(cells, rf"^\D*[({_MINUS}]|[{_MINUS}]\s*$")
    sign = pc.if_else(is_negative, "-", "").cast(cells.type)
    exponent = pc.if_else(pc.match_substring(cells, "%"), "e-2", "").cast(cells.type)
    plain = pc.binary_join_element_wise(sign, plain, exponent, pa.scalar("", cells.type))
    is_number = pc.and_(
        pc.match_substring_regex(cells, _PATTERNS[mark]), pc.match_substring_regex(plain, NUMBER)
    )
    return pc.if_else(is_number, plain, cells)


def _with_marks_swapped(cells: pa.Array) -> pa.Array:
    """In the bytes of all the cells at once, which is many times faster than cell by cell."""
    validity, offsets, content = cells.buffers()
    swapped = pa.py_buffer(content.to_pybytes().translate(_SWAP_MARKS))
    return pa.Array.from_buffers(
        cells.type, len(cells), [validity, offsets, swapped], offset=cells.offset
    )
