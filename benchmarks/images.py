"""Images, two classes at a time."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

from benchmarks import datasets
from benchmarks.measuring import (
    accuracy_and_calibration,
    against,
    figures,
    heading,
    longhold,
    row,
    scratch,
    timed,
)
from longhold import Classifier
from longhold.estimators.recipe import MAX_SIZE
from longhold.experiments.datasets import mnist as read_mnist
from longhold.threads import slices


class DenseRidge:
    """Ridge regression on 4,096 random ReLU features, with a float32 Gram matrix."""

    def __init__(self) -> None:
        self.projection = np.random.default_rng(0).standard_normal((784, 4096), np.float32) / 28
        self.gram, self.cross = np.zeros((4096, 4096), np.float32), np.zeros((4096, 10), np.float32)
        self.coefficients: np.ndarray | None = None

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: np.ndarray) -> None:
        for part in slices(len(X), 8192):
            features = np.maximum(X[part] @ self.projection, 0)
            self.gram += features.T @ features
            self.cross += features.T @ (y[part, None] == classes).astype(np.float32)

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.coefficients is None:
            factor = cho_factor(self.gram + 10 * np.eye(4096, dtype=np.float32), check_finite=False)
            self.coefficients = cho_solve(factor, self.cross, check_finite=False)
        return (np.maximum(X @ self.projection, 0) @ self.coefficients).argmax(axis=1)


def mnist(data: Path) -> None:
    (images, labels), (test_images, test_labels) = read_mnist(data)
    flat, test_flat = (each.reshape(-1, 784) / np.float32(255) for each in (images, test_images))
    Classifier().fit(images[:500], labels[:500]).predict(images[:1])  # compiles

    def train(make: Any, tasks: list[datasets.Data]) -> Any:
        model = make()
        for X, y in tasks:
            model.partial_fit(X, y, classes=np.arange(10))
        model.predict(tasks[0][0][:1])  # solving is part of training
        return model

    heading("Method", "Accuracy", "Training, s", "Predicting, s", "Speed against the ridge")
    ridge = None
    for name, make, X, test_X in [
        ("Dense ridge", DenseRidge, flat, test_flat),
        ("Longhold", Classifier, images, test_images),
        ("Longhold, `size=512`", partial(Classifier, size=512), images, test_images),
        ("Longhold, given flat rows", Classifier, flat, test_flat),
        ("`SGDClassifier`", partial(SGDClassifier, random_state=0), flat, test_flat),
        ("`MLPClassifier`", partial(MLPClassifier, random_state=0), flat, test_flat),
    ]:
        tasks = [(X[labels // 2 == task], labels[labels // 2 == task]) for task in range(5)]
        model, training = min((timed(train, make, tasks) for _ in range(3)), key=lambda run: run[1])
        predicted, predicting = min(
            (timed(model.predict, test_X) for _ in range(3)), key=lambda run: run[1]
        )
        ridge = ridge or training + predicting
        times = f"{training:.2f}", f"{predicting:.2f}", against(training + predicting, ridge)
        row(name, f"{np.mean(predicted == test_labels):.2%}", *times)


def by_class(name: str, train: datasets.Data, test: datasets.Data, size: int | None) -> None:
    """One class at a time; and for the drift mode, which would follow that order, shuffled."""
    model = Classifier(size=size)
    for label in np.unique(train[1]):
        model.partial_fit(train[0][train[1] == label], train[1][train[1] == label])
    cells = accuracy_and_calibration(model, *test)
    if size is None:
        order = np.random.default_rng(0).permutation(len(train[1]))
        cells += accuracy_and_calibration(
            Classifier(drift=True).fit(train[0][order], train[1][order]), *test
        )
    row(name, f"{size:,}" if size else "default", *cells, *["", ""] * bool(size))


def accuracy(data: Path, cifar: Path, cifar100: Path) -> None:
    heading(
        "Images", "`size`", "Accuracy", "Calibration error", "With drift", "Its calibration error"
    )
    by_class("MNIST", *read_mnist(data), None)
    for name, folder in ("CIFAR-10", cifar), ("CIFAR-100", cifar100):
        train, test = (datasets.image_folder(folder / part) for part in ("train", "test"))
        for size in None, MAX_SIZE:
            by_class(name, train, test, size)


def familiarity(data: Path) -> None:
    (X, y), (test_X, test_y) = read_mnist(data)
    heading("Digits learned", "Area under the ROC curve", "With drift")
    for digits in [0, 1, 2, 3, 4], [5, 6, 7, 8, 9]:
        models = (
            Classifier(drift=drift).fit(X[np.isin(y, digits)], y[np.isin(y, digits)])
            for drift in (False, True)
        )
        areas = [
            roc_auc_score(np.isin(test_y, digits), model.familiarity(test_X)) for model in models
        ]
        row(f"{digits[0]} to {digits[-1]}", *figures(areas, ".3f"))


def from_folders(cifar: Path) -> None:
    classes = sorted(path for path in (cifar / "train").resolve().iterdir() if path.is_dir())
    with scratch() as folder:
        model, seconds = folder / "model", 0.0
        for pair in slices(len(classes), 2):
            day = folder / f"day{pair.start // 2}"
            day.mkdir()
            for path in classes[pair]:
                (day / path.name).symlink_to(path)
            seconds += longhold("learn", model, day).seconds
        score = json.loads(longhold("score", model, cifar / "test", "--json").output)
    heading("Accuracy", "Test images", "All `longhold learn` commands, s")
    row(f"{score['accuracy']:.1%}", score["rows"], f"{seconds:.0f}")
