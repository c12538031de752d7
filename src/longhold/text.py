"""The plain spellings of values, which every reader of text agrees on."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# Lower case, without padding. "none" and "-" can be real categories, but are no numbers.
SPREADSHEET_ERRORS = (
    "#N/A",
    "#N/A N/A",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
)
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "?", "\\n"}
    | set(map(str.lower, SPREADSHEET_ERRORS))
)
MISSING_NUMBER = MISSING | {"none", "nil", "missing", "-", "--", "\u2013", "\u2014", "."}

NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?$"

_GAPS = pa.array(list(MISSING_NUMBER))
_CELLS_TRIED_FIRST = 256
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:\.0*)?")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,([0-9]{1,2}|[0-9]{4,})")


def whole_number(text: str) -> int | None:
    """7 for "7" and "7.0"; None for "007" and everything else."""
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def spell(value: object) -> str:
    """One text for values that are the same whether typed or read from a file."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", str(value).strip())
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if (number := whole_number(text)) is not None:
        return str(number)
    return text.lower() if text.lower() in ("true", "false") else text


def fold(text: str) -> str:
    """Text without the differences that people seldom mean: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def has_codes(cells: pa.Array) -> bool:
    """Whether any cell is a code such as 007."""
    return (
        pc.match_substring_regex(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$").true_count > 0
    )


def without_missing(cells: pa.Array) -> pa.Array:
    """Trim text that should be numbers or dates, and make every spelling of a gap null."""
    cells = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(pc.ascii_lower(cells), _GAPS)
    return pc.if_else(is_missing, None, cells)


def parse_floats(cells: pa.Array) -> pa.Array | None:
    """The cells as numbers, or None if any is neither a plain number nor a gap."""
    floats = _cast_to_floats(cells)
    return _cast_to_floats(without_missing(cells)) if floats is None else floats


def _cast_to_floats(cells: pa.Array) -> pa.Array | None:
    try:
        # A cast goes on after a failure, and slowly.
        cells[:_CELLS_TRIED_FIRST].cast(pa.float64())
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
