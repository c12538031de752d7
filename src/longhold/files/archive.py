"""The model file's container: a zip of one JSON document and the arrays that it refers to."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from longhold.files.replacing import replacing

FORMAT = "longhold"
VERSION = 1
_DOCUMENT = "model.json"
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # in the zip
    *(LookupError, TypeError, ValueError),  # in what it holds
)

T = TypeVar("T")


def write_archive(path: Path, document: dict[str, Any]) -> None:
    """Write JSON values and arrays. The same document always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def refer_to(array: np.ndarray) -> dict[str, str]:
        name = f"{len(arrays)}.npy"
        arrays[name] = array
        return {"array": name}

    text = json.dumps(
        {"format": FORMAT, "version": VERSION, **document}, default=refer_to, indent=1
    )
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_DOCUMENT, "w") as member:
            member.write(text.encode())
        for name, array in arrays.items():
            # Deflating is slow, and pays only where most bytes are 0.
            is_sparse = np.count_nonzero(array.ravel()[::61]) < array.size / 61 / 2
            entry = name if is_sparse else zipfile.ZipInfo(name)  # which is stored as it is
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: Path, build: Callable[[dict[str, Any]], T]) -> T:
    """Pass the document to `build`. Whatever is wrong with the file becomes one `ValueError`."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                text = archive.read(_DOCUMENT)
                header = json.loads(text)
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] == VERSION:
                    return build(json.loads(text, object_hook=lambda node: _resolve(node, archive)))
        except _SIGNS_OF_DAMAGE as error:
            raise ValueError(f"{path} is not a Longhold model, or is damaged ({error})") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this Longhold reads version "
        f"{VERSION}; upgrade Longhold"
    )


def _resolve(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    if node.keys() != {"array"}:
        return node
    with archive.open(node["array"]) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is verified only on reaching the end
            raise ValueError(f"{node['array']} is longer than its header says")
        return array
