"""§5.4: MNIST's digits 1 to 4 as 128 principal components, of which 3 and 4 are withdrawn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from longhold.ensembles import EnsembleClassifier
from longhold.estimators import Classifier
from longhold.experiments.coop2013.clusters import AXIS
from longhold.experiments.coop2013.methods import AS_IN_THE_PAPER, TRIGGER, Table, Withdrawal
from longhold.experiments.datasets import mnist
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import FELClassifier, MLPClassifier

N_COMPONENTS = 128
_VALIDATION_SHARE = 1 / 6


class Digits(NamedTuple):
    train: Data
    test: Data
    pca: PCA
    test_pixels: np.ndarray


def load_digits(folder: Path | None, for_validation: bool) -> Digits:
    (X, y), (test_X, test_y) = (
        (images[np.isin(labels, [1, 2, 3, 4])], labels[np.isin(labels, [1, 2, 3, 4])])
        for images, labels in mnist(folder)
    )
    if for_validation:
        end = round(len(y) * (1 - _VALIDATION_SHARE))
        X, y, test_X, test_y = X[:end], y[:end], X[end:], y[end:]
    pixels, test_pixels = (
        images.reshape(len(images), -1) / np.float32(255) for images in (X, test_X)
    )
    pca = PCA(N_COMPONENTS, svd_solver="covariance_eigh").fit(pixels)
    return Digits(
        (pca.transform(pixels), y), (pca.transform(test_pixels), test_y), pca, test_pixels
    )


def plot_images(rows: Sequence[np.ndarray], title: str, *, signed: bool = False) -> Figure:
    """Each row is (images, 784)."""
    figure = Figure(
        figsize=(max(len(rows[0]), 6) * 0.9, len(rows) * 0.9 + 0.5), layout="constrained"
    )
    figure.suptitle(title)
    axes = figure.subplots()
    mosaic = np.block([[image.reshape(28, 28) for image in row] for row in rows])
    axes.imshow(mosaic, cmap="RdBu_r" if signed else "gray_r", vmin=-1 if signed else 0, vmax=1)
    axes.set_axis_off()
    return figure


def _plot_reconstructions(digits: Digits) -> Figure:
    kept = digits.pca.explained_variance_ratio_.sum()
    rows = [digits.test_pixels[:10], digits.pca.inverse_transform(digits.test[0][:10])]
    return plot_images(
        rows, f"Figure 5.6: digits, and {N_COMPONENTS} components with {kept:.0%} of their variance"
    )


def _as_loaded(digits: Digits, seed: int) -> tuple[Data, Data]:
    return digits.train, digits.test


_FRACTIONS = (0, 0.25, 0.5, 0.75, 0.9, 1)
_table = Table(
    Withdrawal(_as_loaded, (3, 4), 50_000, _FRACTIONS), _FRACTIONS, [2.0**-k for k in range(7, 14)]
)
_SETTINGS: dict[str, Any] = AS_IN_THE_PAPER | {"step_size": 0.002, "initial_range": 0.2}
_PERCEPTRON = _table.paper(
    "Perceptron",
    MLPClassifier(hidden=78, **_SETTINGS),
    0.9595,
    0.5123,
    0.4967,
    0.4963,
    0.4965,
    0.4966,
)
_FEL = _table.paper(
    "FEL",
    FELClassifier(hidden=64, size=512, **TRIGGER, **_SETTINGS),
    0.9661,
    0.7708,
    0.6501,
    0.5629,
    0.5227,
    0.4964,
)
_FEATURE_SIGN = _table.paper(
    "FEL with feature-sign",
    FELClassifier(expansion="feature-sign", gamma=2.5, hidden=64, size=512, **_SETTINGS),
    *(0.9654, 0.8930, 0.7923, 0.6643, 0.4989, 0.4944),
)

TABLE_5_4 = Experiment(
    "Table 5.4: MNIST digits",
    AXIS,
    _FRACTIONS,
    [
        *(_PERCEPTRON, _FEL, _FEATURE_SIGN),
        *map(_table.at_best_step, (_PERCEPTRON, _FEL)),
        _table.added("Default FELClassifier", FELClassifier()),
        _table.added("Default EnsembleClassifier", EnsembleClassifier(), most_runs=10),
        _table.added("Default Classifier", Classifier(), most_runs=3),
    ],
    n_runs=100,
    load=load_digits,
    figures={"figure-5.6": _plot_reconstructions},
)
