"""Public data sets, from a folder or else by a checked download into the user's cache."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np
import pooch

from longhold.experiments.scenarios import Data

_MNIST_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
_MNIST_SHA256 = {
    "train-images-idx3": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
_UNSIGNED_BYTES = b"\0\0\x08"


def mnist(folder: Path | None = None) -> tuple[Data, Data]:
    """The training and test sets of LeCun, Cortes and Burges: (n, 28, 28) bytes, and digits.

    `folder`, or its subfolder `mnist`, holds the four IDX files, gzipped or not.
    """
    images, labels, test_images, test_labels = (
        _read_idx(
            _find(folder, f"{name}-ubyte")
            if folder
            else download(f"{_MNIST_URL}{name}-ubyte.gz", f"sha256:{digest}")
        )
        for name, digest in _MNIST_SHA256.items()
    )
    return (images, labels.astype(int)), (test_images, test_labels.astype(int))


def download(url: str, known_hash: str) -> Path:
    """The file's place in the cache. One that does not match its hash is not kept."""
    try:
        return Path(pooch.retrieve(url, known_hash, path=pooch.os_cache("longhold")))
    except OSError as error:
        raise ValueError(
            f"cannot download {url} ({type(error).__name__}); "
            "get it another way, and name its folder with --data"
        ) from error


def _find(folder: Path, name: str) -> Path:
    for path in (
        place / file for place in (folder, folder / "mnist") for file in (f"{name}.gz", name)
    ):
        if path.is_file():
            return path
    raise ValueError(f"there is no {name}.gz in {folder} or in {folder / 'mnist'}")


def _read_idx(path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if not content.startswith(_UNSIGNED_BYTES):
            raise ValueError("it does not start as one")
        shape = struct.unpack_from(f">{content[3]}I", content, 4)
        return np.frombuffer(content, np.uint8, math.prod(shape), 4 + 4 * len(shape)).reshape(shape)
    except (EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error) as error:
        raise ValueError(f"{path} is not a whole IDX file of bytes ({error})") from None
