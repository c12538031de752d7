"""From a DATA argument to a source."""

import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from longhold.cli.sources.base import Needs, Source, blaming
from longhold.cli.sources.images import ImageSource
from longhold.cli.sources.tables import TableSource
from longhold.estimators.images import Images
from longhold.files.spellings import Conventions


def open_source(path: Path, needs: Needs, conventions: Conventions, cleanup: ExitStack) -> Source:
    name = "standard input" if str(path) == "-" else str(path)
    if str(path) == "-" or not (path.is_file() or path.is_dir()):  # a pipe can be read only once
        stream = sys.stdin.buffer if str(path) == "-" else cleanup.enter_context(path.open("rb"))
        path = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "data"
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    with blaming(name):
        if needs.layout is not None and isinstance(needs.layout, Images) != path.is_dir():
            wanted = "a table" if path.is_dir() else "a folder of images"
            raise ValueError(f"this model needs {wanted}")
        if path.is_dir():
            return ImageSource(name, path, needs)
        return TableSource(name, path, needs, conventions)
