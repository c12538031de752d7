"""From DATA arguments to sources."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from longhold.cli.sources.base import Needs, Source, blaming
from longhold.cli.sources.images import ImageSource
from longhold.cli.sources.tables import TableSource
from longhold.cli.terminal import listing, say
from longhold.estimators.images import Images
from longhold.files.conventions import Conventions

_STANDARD_INPUT = Path("-")


@contextmanager
def open_sources(
    paths: Sequence[Path], needs: Needs, conventions: Conventions
) -> Iterator[list[Source]]:
    """All are opened first, so that a mistake in the last is found before any long work."""
    sources: list[Source] = []
    named: set[str] = set()
    with tempfile.TemporaryDirectory(prefix="longhold-", ignore_cleanup_errors=True) as scratch:
        for path in paths:
            source = _open(path, needs, conventions, Path(tempfile.mkdtemp(dir=scratch)))
            sources.append(source)
            if type(source) is not type(sources[0]):
                raise ValueError(f"{source.name}: one model cannot learn both tables and images")
            if unnamed := [each for each in source.left_out if each not in named]:
                say(f"{source.name}: leaving out {listing(unnamed)}")
                named.update(unnamed)
            needs = needs._replace(inputs=sources[0].inputs, categories=sources[0].categories)
        yield sources


def _open(path: Path, needs: Needs, conventions: Conventions, scratch: Path) -> Source:
    is_piped = path == _STANDARD_INPUT
    name = "standard input" if is_piped else str(path)
    if is_piped or not (path.is_file() or path.is_dir()):  # a pipe can be read only once
        with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as stream:
            path = scratch / "data"
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)

    with blaming(name):
        if needs.layout is not None and isinstance(needs.layout, Images) != path.is_dir():
            wanted = "a table" if path.is_dir() else "a folder of images"
            raise ValueError(f"this model needs {wanted}")
        if needs.encoder and needs.encoder.takes_images != path.is_dir():
            wanted = "a table with a column of text" if path.is_dir() else "a folder of images"
            raise ValueError(f"the encoder {needs.encoder.name} needs {wanted}")
        if path.is_dir():
            return ImageSource(name, path, needs)
        return TableSource(name, path, needs, conventions, scratch)
