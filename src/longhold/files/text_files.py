"""Files of text, which may be compressed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa


class TextFile(NamedTuple):
    path: Path
    encoding: str = "utf-8"
    compression: str | None = None

    def open_bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, self.compression)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self.open_bytes(), self.encoding, newline="") as file:
                yield file
        except UnicodeError:
            raise self.encoding_error() from None

    def head(self, n_characters: int) -> str:
        with self.open() as file:
            return file.read(n_characters).removeprefix("\ufeff")

    def encoding_error(self) -> ValueError:
        return ValueError(
            f"this is not {self.encoding} text; name its encoding with --encoding, "
            "such as cp1252 or utf-16"
        )
