"""Tables and images of any size, for timing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from PIL import Image

from benchmarks.datasets import Data

N_CLASSES = 4
_ROWS_PER_WRITE = 50_000


def synthetic(n_rows: int, n_columns: int = 20, seed: int = 0) -> Data:
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).round(4)
    return X, (X[:, 0] > 0) + 2 * (X[:, 1] * X[:, 2] > 0)


def noise_images(n_images: int) -> Data:
    images = np.random.default_rng(0).integers(256, size=(n_images, 32, 32, 3), dtype=np.uint8)
    return images, synthetic(n_images)[1]


def as_frame(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, copy=False).add_prefix("x")


def write_csv(path: Path, X: np.ndarray | pd.DataFrame, y: np.ndarray) -> Path:
    """The labels go in the column `y`."""
    frame = X if isinstance(X, pd.DataFrame) else as_frame(X)
    with path.open("wb") as file:
        for start in range(0, len(y), _ROWS_PER_WRITE):
            rows = slice(start, start + _ROWS_PER_WRITE)
            table = pa.table(frame[rows].assign(y=y[rows]).reset_index(drop=True))
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=start == 0))
    return path


def write_images(folder: Path, images: np.ndarray, y: np.ndarray) -> Path:
    for number, (image, label) in enumerate(zip(images, map(str, y), strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{number}.jpg")
    return folder
