"""A folder of images as a source."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from longhold.cli.sources.base import Needs, Part, Source
from longhold.cli.terminal import listing, say
from longhold.errors import RowError
from longhold.files.images import ImageFolder


class ImageSource(Source):
    def __init__(self, name: str, path: Path, needs: Needs) -> None:
        self.name, self._folder, self._is_labelled = name, ImageFolder(path), needs.is_labelled
        self.expected_rows = len(self._folder.images)
        if named := [
            column for column in (*needs.keep, *needs.ignore, *needs.categories) if column != "file"
        ]:
            raise ValueError(f"a folder of images has no column {named[0]!r}")
        loose = [image for image in self._folder.images if "/" not in image]
        if needs.is_labelled and loose:
            raise ValueError(f"{loose[0]} has no label: put each image in its class's subfolder")
        if self._folder.other_files:
            say(f"{name}: skipping other files: {listing(self._folder.other_files, 3)}")

    def _parts(self) -> Iterator[Part]:
        for names, images in self._folder.batches():
            labels = pa.array([name.split("/")[0] for name in names]) if self._is_labelled else None
            yield Part(images, labels, labels, {"file": pa.array(names)}, names)

    def _locate(self, error: RowError) -> str:
        return f"{self._places[error.row]}: {error.problem}"
