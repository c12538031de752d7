"""The sequences of tasks. For validation, a sixth of the training rows replace the test set."""

from pathlib import Path

import numpy as np

from longhold.experiments.datasets import mnist
from longhold.experiments.li2019.cifar import cifar
from longhold.experiments.scenarios import Data, Scenario, classes_added


def split_mnist(folder: Path | None, for_validation: bool, own_heads: bool) -> Scenario:
    scenario = classes_added(*_sets(mnist(folder), for_validation), 2)
    return _counted_from_zero(scenario) if own_heads else scenario


def permuted_mnist(folder: Path | None, for_validation: bool) -> Scenario:
    rng = np.random.default_rng(0)
    orders = [rng.permutation(784) for _ in range(5)]
    phases, tests = (
        [(images.reshape(-1, 784).take(order, axis=1), digits) for order in orders]
        for images, digits in _sets(mnist(folder), for_validation)
    )
    return Scenario(phases, tests, list(range(len(orders))))


def cifar_halves(folder: Path | None, for_validation: bool) -> Scenario:
    return _counted_from_zero(classes_added(*_sets(cifar(10, folder, 10), for_validation), 5))


def cifar_10_then_100(folder: Path | None, for_validation: bool) -> Scenario:
    first = classes_added(*_sets(cifar(10, folder, 10), for_validation), 10)
    later = classes_added(*_sets(cifar(100, folder, 20), for_validation), 10)
    phases, tests = first.phases + later.phases, first.tests + later.tests
    return _counted_from_zero(Scenario(phases, tests, list(range(len(phases)))))


def _sets(sets: tuple[Data, Data], for_validation: bool) -> tuple[Data, Data]:
    if not for_validation:
        return sets
    images, labels = sets[0]
    is_held = np.random.default_rng(0).permutation(len(labels)) % 6 == 0
    return (images[~is_held], labels[~is_held]), (images[is_held], labels[is_held])


def _counted_from_zero(scenario: Scenario) -> Scenario:
    """A task's own head knows only that task's classes."""
    phases, tests = (
        [(images, labels - labels.min()) for images, labels in sets]
        for sets in (scenario.phases, scenario.tests)
    )
    return scenario._replace(phases=phases, tests=tests)
