"""Tell a table's format from its first bytes, since standard input has no name to go by."""

import re
from pathlib import Path

from longhold.files.conventions import Conventions
from longhold.files.csv_files import CsvFile
from longhold.files.json_lines import JsonLinesFile
from longhold.files.parquet_files import ParquetFile
from longhold.files.tables import TableFile
from longhold.files.text_files import TextFile
from longhold.files.workbooks import open_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f": "zstd"}


def open_table(
    path: Path, conventions: Conventions, landmark: str | None, scratch: Path
) -> TableFile:
    """`landmark` is a column's name, if one is known. `scratch` is a folder for working files."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return ParquetFile(path)
    if signature in _WORKBOOKS:
        return open_workbook(path, conventions.sheet, landmark, scratch / "sheet.csv")

    text = TextFile(path, conventions.encoding, _COMPRESSIONS.get(signature[:3]))
    head = text.head(1_000)
    if re.match(r'\s*\{\s*["}]', head) or path.suffix.lower() in (".jsonl", ".ndjson"):
        return JsonLinesFile(text, scratch / "lines.arrow")
    if re.match(r"\s*\[\s*[\[{]", head):
        raise ValueError(
            "this is a JSON array; save it as JSON Lines, with one object on each line"
        )
    return CsvFile(text, landmark)
