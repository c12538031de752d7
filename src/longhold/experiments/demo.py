"""Handwritten digits, one class at a time, shown to Longhold and to an ordinary network."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from longhold.estimators import Classifier

NETWORK_PASSES = 50  # over each class; with a single pass it would not even learn the class


class Step(NamedTuple):
    """Accuracy on held-out images of all the digits shown so far."""

    digit: int
    longhold: float
    network: float


def learn_digit_by_digit() -> Iterator[Step]:
    """The data is Alpaydin and Kaynak's optical digits, which ship with scikit-learn."""
    digits = load_digits()
    images, test_images, labels, test_labels = train_test_split(
        digits.images / 16, digits.target, test_size=0.3, stratify=digits.target, random_state=0
    )
    model, network = Classifier(), MLPClassifier(random_state=0)
    for digit in range(10):
        X, y = images[labels == digit], labels[labels == digit]
        model.partial_fit(X, y)
        for _ in range(NETWORK_PASSES):
            network.partial_fit(_flat(X), y, classes=digits.target_names)

        X, y = test_images[test_labels <= digit], test_labels[test_labels <= digit]
        yield Step(digit, model.score(X, y), network.score(_flat(X), y))


def plot_steps(steps: list[Step], path: Path) -> None:
    digits, longhold, network = np.array(steps).T
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(digits, 100 * longhold, "o-", label="Longhold")
    axes.plot(digits, 100 * network, "s--", label="Ordinary network")
    axes.set(xticks=digits, ylim=(0, 104), title="Handwritten digits, one class at a time")
    axes.set(xlabel="Digit just learned", ylabel="Accuracy on all digits so far (%)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=150)


def _flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)
