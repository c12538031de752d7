"""How much a model keeps, for any estimator with `partial_fit` and `score`."""

from collections.abc import Iterator, Sequence
from inspect import signature
from typing import Any

import numpy as np

from longhold.experiments.scenarios import Scenario


def replay(estimator: Any, scenario: Scenario) -> Iterator[Any]:
    """Teach `estimator` each phase, and yield it after each."""
    declared = {}
    if "classes" in signature(estimator.partial_fit).parameters:
        declared["classes"] = np.unique(np.concatenate([y for _, y in scenario.phases]))
    for X, y in scenario.phases:
        estimator.partial_fit(X, y, **declared)
        yield estimator


def accuracy_matrix(estimator: Any, scenario: Scenario) -> np.ndarray:
    """(phases, tasks) the score on each task after each phase. For a regressor it is R².

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import SGDClassifier
    >>> from longhold.experiments import classes_added
    >>> iris = load_iris(return_X_y=True)
    >>> matrix = accuracy_matrix(SGDClassifier(random_state=0), classes_added(iris, iris, 1))
    >>> print(f"{mean_accuracy(matrix):.2f} {forgetting(matrix):.2f}")
    0.33 1.00
    """
    return np.array(
        [[model.score(*test) for test in scenario.tests] for model in replay(estimator, scenario)]
    )


def mean_accuracy(matrix: np.ndarray) -> float:
    """The mean over the tasks, after the last phase."""
    return float(np.mean(matrix[-1]))


def forgetting(matrix: np.ndarray, tasks: Sequence[int] | None = None) -> float:
    """How far each task ends below its best since it was first taught, on average.

    The task that was taught last does not count (Chaudhry et al., 2018). `tasks` is the
    scenario's; by default, phase `i` teaches task `i`.
    """
    tasks = list(range(len(matrix)) if tasks is None else tasks)
    if len(tasks) != len(matrix) or max(tasks) >= matrix.shape[1]:
        raise ValueError("the phases do not teach one task each in order; pass scenario.tasks")
    losses = [
        matrix[tasks.index(task) : -1, task].max() - matrix[-1, task]
        for task in set(tasks) - {tasks[-1]}
    ]
    return float(np.mean(losses)) if losses else 0.0
