"""The options for reading a table."""

from typing import NamedTuple


class Conventions(NamedTuple):
    """What the user says of a file. None leaves it to the file's own evidence."""

    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
