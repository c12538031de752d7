"""JSON Lines: an object on each line. Nested values become columns such as `a.b` and `a.0`."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longhold.files.tables import MAX_ROW_BYTES, Rows, TableFile, batch_rows, limit_columns
from longhold.files.text_files import TextFile

Record = dict[str, str | None]

# Numbers stay text, as in CSV, so a column may mix 1, "1" and "NA", and a long ID keeps its digits.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_PLAIN = {str, type(None)}
_BYTES_PER_CELL = 32  # as a Python object
_MAX_NAME = 1_000


class JsonLinesFile(TableFile):
    """Any line may bring a new key, so the whole file is parsed once, into `spool`."""

    def __init__(self, text: TextFile, spool: Path) -> None:
        self._spool, self._n_batches, self.expected_rows = spool, 0, 0
        names: dict[str, None] = {}
        filled: set[str] = set()
        with spool.open("wb") as file:
            for numbers, records in _batches(text, names):
                columns = pa.array(
                    records, pa.struct([(name, pa.string()) for name in names])
                ).flatten()
                filled |= {
                    name for name, c in zip(names, columns, strict=True) if c.null_count < len(c)
                }
                batch = pa.record_batch([numbers, *columns], names=["line", *names])
                with pa.ipc.new_stream(file, batch.schema) as writer:
                    writer.write(batch)
                self._n_batches += 1
                self.expected_rows += len(batch)
        # A key that is null on some lines and an object on others is no column of its own.
        parents = {name[:at] for name in names for at, mark in enumerate(name) if mark == "."}
        self.names = tuple("" if name in parents and name not in filled else name for name in names)

    def batches(self) -> Iterator[Rows]:
        with self._spool.open("rb") as file:
            for _ in range(self._n_batches):
                numbers, *columns = pa.ipc.open_stream(file).read_all().columns
                columns += [pa.nulls(len(numbers), pa.string())] * (len(self.names) - len(columns))
                yield Rows(pa.table(columns, names=self.names), numbers.to_numpy())


def _batches(text: TextFile, names: dict[str, None]) -> Iterator[tuple[np.ndarray, list[Record]]]:
    """Line numbers and records. Keys are added to `names` as they appear."""
    numbers, records, longest = [], [], 0
    with text.open() as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_ROW_BYTES), ""), start=1):
            if not (content := line.strip("\ufeff \t\r\n")):
                continue
            record = _read_line(content, number, is_cut=len(line) == MAX_ROW_BYTES)
            if not record.keys() <= names.keys():
                names |= dict.fromkeys(record)
                _limit(len(names), max(record, key=len))
            numbers.append(number)
            records.append(record)
            longest = max(longest, len(line))
            if len(records) >= batch_rows(longest + _BYTES_PER_CELL * len(names)):
                yield np.array(numbers), records
                numbers, records, longest = [], [], 0
    if records:
        yield np.array(numbers), records


def _read_line(line: str, number: int, *, is_cut: bool) -> Record:
    if is_cut:
        raise ValueError(f"row {number} is longer than the limit of 1 MiB")
    try:
        record = _parse(line)
        if not isinstance(record, dict):
            raise ValueError(f"row {number} is not a JSON object")
        return record if set(map(type, record.values())) <= _PLAIN else _flat(record.items(), "")
    except (json.JSONDecodeError, RecursionError) as error:
        problem = getattr(error, "msg", "it is nested too deeply")
        raise ValueError(
            f"row {number} is not JSON ({problem}); JSON Lines has one whole object on each line"
        ) from None


def _limit(n_columns: int, name: str) -> None:
    limit_columns(n_columns)
    if len(name) > _MAX_NAME:
        raise ValueError(f"the key {name[:20]!r}... is longer than the limit of {_MAX_NAME:,}")


def _flat(items: Any, prefix: str) -> Record:
    record: Record = {}
    for key, value in items:
        _limit(len(record), prefix)
        if isinstance(value, dict | list):
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            record |= _flat(parts, f"{prefix}{key}.")
        else:
            record[f"{prefix}{key}"] = str(value).lower() if isinstance(value, bool) else value
    return record
