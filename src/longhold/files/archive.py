"""The model file's container: a zip of one JSON document, its arrays and a checksum."""

import hashlib
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np

from longhold.files.replacing import replacing

FORMAT = "longhold"
VERSION = 1
MAX_UNPACKED_BYTES = 8 << 30
MAX_DOCUMENT_BYTES = 16 << 20
_DOCUMENT = "model.json"
_CHECKSUM = "checksum"
_WORTH_DEFLATING = 0.4
_MOST_BYTES_PER_BYTE = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1_032}
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # in the zip
    *(SyntaxError, TokenError),  # in an array's header
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),  # in what they hold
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
    ).encode()
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_DOCUMENT, "w") as member:
            member.write(text)
        for name, array in arrays.items():
            entry = name if _deflates_well(array) else zipfile.ZipInfo(name)  # stored as it is
            with archive.open(entry, "w", force_zip64=True) as member:
                in_rows = np.asarray(array, order="C")
                np.lib.format.write_array(member, in_rows, (1, 0), allow_pickle=False)
        _limit_sizes(archive)  # or the new file could not be loaded
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), _checksum(archive, text))


def read_archive(path: Path, build: Callable[[dict[str, Any]], T]) -> T:
    """Pass the document to `build`. Whatever is wrong with the file becomes one `ValueError`."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _require_room_for_members(archive, os.fstat(file.fileno()).st_size)
                _limit_sizes(archive)
                text = _read(archive, _DOCUMENT)
                header = json.loads(text)
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if (version := header["version"]) == VERSION:
                    return build(_read_document(archive, text))
        except _SIGNS_OF_DAMAGE as error:
            raise ValueError(f"{path} is not a Longhold model, or is damaged ({error})") from error
    raise ValueError(
        f"{path} has format version {version}, and this Longhold reads version {VERSION}; "
        "upgrade Longhold"
    )


def is_archive(path: Path) -> bool:
    """Whether `path` looks like a model file, sound or not."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    return start.startswith(b"PK") and _DOCUMENT.encode() in start


def _deflates_well(array: np.ndarray) -> bool:
    """Deflating is slow, so it is tried on a sample first."""
    values = array.ravel()
    starts = range(0, len(values), len(values) // 16 + 1)
    sample = b"".join(values[start : start + 2_048].tobytes() for start in starts)
    return len(zlib.compress(sample, 1)) < _WORTH_DEFLATING * len(sample)


def _limit_sizes(archive: zipfile.ZipFile) -> None:
    if archive.getinfo(_DOCUMENT).file_size > MAX_DOCUMENT_BYTES:
        raise ValueError("the model's names and classes take more than the limit of 16 MiB")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError("the model's arrays take more than the limit of 8 GiB")


def _require_room_for_members(archive: zipfile.ZipFile, n_bytes: int) -> None:
    least = 0.0
    for member in archive.infolist():
        if member.compress_type not in _MOST_BYTES_PER_BYTE:
            raise ValueError(f"{member.filename} is compressed in an unknown way")
        least += member.file_size / _MOST_BYTES_PER_BYTE[member.compress_type]
    if least > n_bytes:
        raise ValueError("it declares more than it can hold")


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(MAX_DOCUMENT_BYTES)  # without a size, all is inflated before any check


def _checksum(archive: zipfile.ZipFile, text: bytes) -> bytes:
    """A zip's own CRCs do not show an edit, since whatever saves the zip again renews them."""
    arrays = sorted(
        (member.filename, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    )
    return hashlib.sha256(text + json.dumps(arrays).encode()).hexdigest().encode()


def _read_document(archive: zipfile.ZipFile, text: bytes) -> dict[str, Any]:
    if _read(archive, _CHECKSUM) != _checksum(archive, text):
        raise ValueError("it was altered after it was saved")
    unread = {member.filename: member for member in archive.infolist()}

    def resolve(node: dict[str, Any]) -> Any:
        is_array = node.keys() == {"array"}
        return _read_array(archive, unread.pop(node["array"])) if is_array else node

    return json.loads(text, object_hook=resolve)


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(entry) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"{entry.filename} is in an unknown format")
        shape, is_in_columns, dtype = np.lib.format.read_array_header_1_0(member)
        n_bytes = math.prod(shape) * dtype.itemsize
        # Reading to the very end is also what has the member's CRC verified.
        if is_in_columns or not dtype.itemsize or member.tell() + n_bytes != entry.file_size:
            raise ValueError(f"{entry.filename} does not hold the array that it declares")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
