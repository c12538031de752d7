"""Ways for data to arrive that make a model forget.

Each takes a training and a test set as `(X, y)`. `X` may be an array, a list or a pandas frame.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

Data = tuple[Any, Any]


class Scenario(NamedTuple):
    phases: list[Data]  # to learn, in turn
    tests: list[Data]  # one for each task
    tasks: list[int]  # the task that each phase teaches


def classes_added(
    train: Data, test: Data, groups: int | Sequence[Collection[Any]] = 2, *, random_state: Any = 0
) -> Scenario:
    """Each phase brings a new group of classes, and shows none of the earlier ones.

    `groups` lists the labels of each, or says how many to take at a time in sorted order.
    """
    if isinstance(groups, int):
        labels = np.unique(train[1])
        groups = [labels[start : start + groups] for start in range(0, len(labels), groups)]
    rng = np.random.default_rng(random_state)
    phases = [_take(train, rng.permutation(_rows_of(train, group))) for group in groups]
    tests = [_take(test, _rows_of(test, group)) for group in groups]
    return Scenario(phases, tests, list(range(len(groups))))


def classes_withdrawn(
    train: Data,
    test: Data,
    withdrawn: Collection[Any],
    fraction: float,
    *,
    n_steps: int | None = None,
    random_state: Any = 0,
) -> Scenario:
    """All classes are shown, and then for the last `fraction` of the steps some are not.

    Rows are drawn at random, `n_steps` in all: by default as many as there are. The tasks are the
    withdrawn classes and the others. The first phase is not there if `fraction` is 1, nor the
    second if it is 0.
    """
    if not 0 <= fraction <= 1:
        raise ValueError(f"fraction must be from 0 to 1, not {fraction}")
    labels = np.unique(train[1])
    kept = labels[~np.isin(labels, list(withdrawn))]
    n_steps = len(train[1]) if n_steps is None else n_steps
    n_late, rng = round(fraction * n_steps), np.random.default_rng(random_state)
    draws = [
        rng.choice(len(train[1]), n_steps - n_late),
        rng.choice(_rows_of(train, kept), n_late),
    ]
    tasks = [task for task, rows in enumerate(draws) if len(rows)]
    tests = [_take(test, _rows_of(test, group)) for group in (withdrawn, kept)]
    return Scenario([_take(train, draws[task]) for task in tasks], tests, tasks)


def recurring_regimes(trains: Sequence[Data], tests: Sequence[Data], n_cycles: int = 3) -> Scenario:
    """The regimes take turns, like seasons. Each visit brings the next of that regime's rows."""
    if len(trains) != len(tests):
        raise ValueError(f"there are {len(trains)} training sets, but {len(tests)} test sets")
    if not 1 <= n_cycles <= min(len(y) for _, y in trains):
        raise ValueError(f"each regime needs a row or more for each of {n_cycles} cycles")
    visits = [np.array_split(np.arange(len(y)), n_cycles) for _, y in trains]
    turns = [(cycle, task) for cycle in range(n_cycles) for task in range(len(trains))]
    phases = [_take(trains[task], visits[task][cycle]) for cycle, task in turns]
    return Scenario(phases, list(tests), [task for _, task in turns])


def _rows_of(data: Data, labels: Collection[Any]) -> np.ndarray:
    rows = np.flatnonzero(np.isin(data[1], list(labels)))
    if len(rows) == 0:
        raise ValueError(f"no row has a label among {np.array(list(labels)).tolist()}")
    return rows


def _take(data: Data, rows: np.ndarray) -> Data:
    return _safe_indexing(data[0], rows), _safe_indexing(data[1], rows)
