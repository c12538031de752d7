"""The plain spellings of values, which every reader of text agrees on."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Lower case, without padding. "none" and "-" can be real categories, but are no numbers.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null"})
MISSING_NUMBER = MISSING | {"none", "?", "-", "--", ".", "\\n"}

NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?$"
ZERO_PADDED = r"^0\d+$"  # a code such as 007

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:\.0*)?")


def whole_number(text: str) -> int | None:
    """7 for "7" and "7.0"; None for "007" and everything else."""
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def spell(value: object) -> str:
    """One text for values that are the same whether typed or read from a file."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", str(value).strip())
    if (number := whole_number(text)) is not None:
        return str(number)
    return text.lower() if text.lower() in ("true", "false") else text


def fold(text: str) -> str:
    """Text without the differences that people seldom mean: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def without_missing(cells: pa.Array) -> pa.Array:
    """Trim text that should be numbers or dates, and make every spelling of a gap null."""
    cells = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(pc.ascii_lower(cells), pa.array(list(MISSING_NUMBER)))
    return pc.if_else(is_missing, None, cells)


def parse_floats(cells: pa.Array) -> pa.Array | None:
    """The cells as numbers, or None if any is neither a plain number nor a gap."""
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        trimmed = without_missing(cells)
        return None if trimmed.equals(cells) else parse_floats(trimmed)


def split_names(options: Sequence[str], present: Collection[str]) -> list[str]:
    """An option may list several columns with commas, unless that is itself a column's name."""
    return [one for name in options for one in ([name] if name in present else name.split(","))]


def find_column(name: str, names: tuple[str, ...]) -> int:
    """The position of `name`: an exact match, or else one that differs in case or padding."""
    matches = [j for j, other in enumerate(names) if other == name]
    matches = matches or [j for j, other in enumerate(names) if fold(other) == fold(name)]
    if len(matches) > 1:
        raise ValueError(f"{len(matches)} columns are named {name!r}")
    if not matches:
        present = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
        raise ValueError(f"column {name!r} is missing; the columns are {present}")
    return matches[0]
