"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009)."""

import tarfile
from pathlib import Path

import numpy as np
from PIL import Image

from longhold.experiments.datasets import download
from longhold.experiments.scenarios import Data

_URL = "https://www.cs.toronto.edu/~kriz/"
_MD5 = {10: "c32a1d4ab5d03f1284b67883e8d87530", 100: "03b5dce01913d631647c71ecec9e9cb8"}
_SHAPE = (3, 32, 32)


def cifar(size: int, folder: Path | None, n_classes: int) -> tuple[Data, Data]:
    """The training and test sets of CIFAR-`size`'s first classes: (n, 3, 32, 32) bytes, and labels.

    `folder` holds `cifar-10-binary.tar.gz`, or else `cifar10/train/CLASS/*.png` and `cifar10/test`.
    """
    name = f"cifar-{size}-binary.tar.gz"
    if folder and (images := folder / f"cifar{size}").is_dir():
        return _read_folder(images / "train", n_classes), _read_folder(images / "test", n_classes)
    archive = folder / name if folder else download(_URL + name, f"md5:{_MD5[size]}")
    if not archive.is_file():
        raise ValueError(f"there is neither {name} nor a folder cifar{size} in {folder}")
    try:
        return _read_archive(archive, 1 if size == 10 else 2, n_classes)
    except (EOFError, ValueError, tarfile.TarError) as error:
        raise ValueError(f"{archive} is not the whole binary archive ({error})") from None


def _read_folder(folder: Path, n_classes: int) -> Data:
    classes = sorted(path for path in folder.glob("*") if path.is_dir())[:n_classes]
    files = [sorted(path.glob("*.png")) for path in classes]
    if len(files) < n_classes or not all(files):
        raise ValueError(f"{folder} does not have {n_classes} folders of PNG files")
    images = [np.asarray(Image.open(path).convert("RGB")) for paths in files for path in paths]
    labels = np.repeat(np.arange(n_classes), [len(paths) for paths in files])
    return np.ascontiguousarray(np.moveaxis(np.stack(images), 3, 1)), labels


def _read_archive(path: Path, n_labels: int, n_classes: int) -> tuple[Data, Data]:
    """A record is its labels, of which the last is the finest, and then its colour planes."""
    with tarfile.open(path) as archive:
        contents = {
            Path(member.name).name: file.read()
            for member in archive
            if member.name.endswith(".bin") and (file := archive.extractfile(member))
        }

    def read(is_test: bool) -> Data:
        names = sorted(name for name in contents if name.startswith("test") == is_test)
        content = np.concatenate([np.frombuffer(contents[name], np.uint8) for name in names])
        records = content.reshape(-1, n_labels + np.prod(_SHAPE))
        records = records[records[:, n_labels - 1] < n_classes]
        return records[:, n_labels:].reshape(-1, *_SHAPE), records[:, n_labels - 1].astype(int)

    return read(is_test=False), read(is_test=True)
