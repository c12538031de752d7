"""A folder of images as a source."""

import os
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from longhold.cli.sources.base import Needs, Part, Source
from longhold.errors import RowError
from longhold.files.images import LARGEST_SIDE, ImageFolder
from longhold.threads import slices

_BATCH_IMAGES = 2_048
_SIDE_FOR_AN_ENCODER = 224
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


class ImageSource(Source):
    def __init__(self, name: str, path: Path, needs: Needs) -> None:
        self.name, self._folder = name, ImageFolder(path, _largest_side(needs))
        self.expected_rows = len(self._folder.images)
        self.left_out = self._folder.other_files
        if named := [
            column for column in (*needs.keep, *needs.ignore, *needs.categories) if column != "file"
        ]:
            raise ValueError(f"a folder of images has no column {named[0]!r}")
        if needs.is_labelled:
            _require_a_folder_per_class(self._folder.images)

    def _parts(self) -> Iterator[Part]:
        for batch in slices(len(self._folder.images), _BATCH_IMAGES):
            yield ImagePart(self._folder, self._folder.images[batch])


class ImagePart(Part):
    def __init__(self, folder: ImageFolder, names: list[str]) -> None:
        self._folder, self._names = folder, names

    def __len__(self) -> int:
        return len(self._names)

    def narrow(self, is_kept: np.ndarray) -> None:
        self._names = list(compress(self._names, is_kept))

    def inputs(self) -> list[np.ndarray]:
        return self._folder.read(self._names)

    def digests(self) -> np.ndarray:
        return self._folder.digests(self._names)

    def labels(self) -> pa.Array:
        return pa.array([_as_text(name.split("/")[0]) for name in self._names])

    def kept(self) -> dict[str, pa.Array]:
        return {"file": pa.array(map(_as_text, self._names))}

    def locate(self, error: RowError) -> str:
        return f"{self._names[error.row]}: {error.problem}"


def _largest_side(needs: Needs) -> int:
    return LARGEST_SIDE if needs.encoder is None else needs.encoder.side or _SIDE_FOR_AN_ENCODER


def _require_a_folder_per_class(images: list[str]) -> None:
    for image in images:
        top, *below = image.split("/")
        if not below:
            raise ValueError(f"{image} has no label: put each image in its class's subfolder")
        if len(below) > 1 and top.lower() in _SPLITS:
            raise ValueError(f"{top} seems to hold classes, not to be one: pass that folder itself")


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
