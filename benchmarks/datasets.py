"""Public data, from a local folder or from the libraries that ship it."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from river import datasets as river_datasets
from sklearn import datasets as sklearn_datasets

Data = tuple[np.ndarray, np.ndarray]

MAX_ROWS = 50_000
_IN_RIVER = {
    "phishing": river_datasets.Phishing,
    "segment": river_datasets.ImageSegments,
    "shuttle": river_datasets.Shuttle,
}
_IN_SKLEARN = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def table(name: str, data: Path = Path()) -> Data:
    """Rows in their given order."""
    if name in _IN_SKLEARN:
        return getattr(sklearn_datasets, f"load_{name}")(return_X_y=True)
    if name in _IN_RIVER:
        rows, labels = zip(*islice(_IN_RIVER[name](), MAX_ROWS), strict=True)
        return pd.DataFrame(rows).to_numpy(float), np.unique(labels, return_inverse=True)[1]
    frame = pd.read_csv(data / "streams" / f"{name}.csv", nrows=MAX_ROWS)
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy(int)


def image_folder(folder: Path) -> Data:
    paths = sorted(folder.glob("*/*.png"))
    images = np.array([np.asarray(Image.open(path)) for path in paths])
    return images, np.array([path.parent.name for path in paths])
