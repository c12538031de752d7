"""Replay a user's own rows through both modes, the FEL network and ordinary baselines."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from longhold.estimators import Calibration, Classifier, Regressor
from longhold.estimators.columns import already_read
from longhold.estimators.learner import take
from longhold.estimators.parts import Layout
from longhold.experiments.baselines import LastLabel, Linear, Typical
from longhold.networks import FELClassifier, FELRegressor, MLPClassifier, MLPRegressor

DEFAULT, DRIFT, LAST_LABEL = "Default mode", "Drift mode", "Repeat the last label"
LEAST_ROWS = 20

_N_STEPS = 10
_HELD_OUT_EVERY = 4
_N_STRETCHES = 20
_LEAST_LEAD = 0.01
_STANDARD_ERRORS_THAT_COUNT = 2


class Replay(NamedTuple):
    """One method's results. A score is an accuracy, or for a quantity, R²."""

    row_scores: np.ndarray  # in the file's order; their mean over any rows is the score on those
    step_scores: np.ndarray  # on held-out rows of the classes shown so far

    @property
    def in_order(self) -> float:
        return float(self.row_scores.mean())

    @property
    def by_class(self) -> float:
        return float(self.step_scores[-1])

    @property
    def stretch_scores(self) -> np.ndarray:
        n_stretches = min(_N_STRETCHES, len(self.row_scores))
        return np.array([part.mean() for part in np.array_split(self.row_scores, n_stretches)])


class Comparison:
    """Two replays of `rows`, which `layout` has read.

    In order, each row is predicted and then learned. Class by class, every fourth row of each class
    is held out and the rest arrive sorted; a quantity arrives from low to high. Every method knows
    the inputs' scales beforehand, as a first `longhold learn` does.
    """

    def __init__(
        self, layout: Layout, rows: Any, y: np.ndarray, is_quantity: bool, size: int | None = None
    ) -> None:
        if len(y) < LEAST_ROWS:
            raise ValueError(f"a comparison needs {LEAST_ROWS} labelled rows, not {len(y)}")
        positions: dict[Any, int] = {}
        numbered = np.array([positions.setdefault(label, len(positions)) for label in y.tolist()])
        if len(positions) < 2:
            raise ValueError("the target has only one value, so there is nothing to compare")
        self._rows, self._size = rows, size
        self._y = (y - y.mean()) / y.std() if is_quantity else numbered
        self._n_classes = 0 if is_quantity else len(positions)
        self._steps = _steps(self._y, is_quantity)
        self._calibration = Calibration()
        self._calibration.expect(layout)
        self._calibration.add(already_read(rows))

    def replays(self) -> Iterator[tuple[str, Replay]]:
        kind, fel, perceptron = (
            (Classifier, FELClassifier, MLPClassifier)
            if self._n_classes
            else (Regressor, FELRegressor, MLPRegressor)
        )
        estimators = {
            DEFAULT: kind(size=self._size),
            DRIFT: kind(size=self._size, drift=True),
            "FEL network": fel(),
            "Perceptron": perceptron(),
        }
        for name, estimator in estimators.items():
            yield name, self._replay(estimator.calibrate(self._calibration).blank)

        inputs = estimators["Perceptron"].model_.learner.expansion
        n_classes = self._n_classes

        def standardise(X: Any) -> np.ndarray:
            return inputs.encode(getattr(X, "rows", X)).steps

        yield "Linear model", self._replay(partial(Linear, n_classes, standardise))
        yield "Commonest label" if n_classes else "Mean", self._replay(partial(Typical, n_classes))
        yield LAST_LABEL, self._replay(partial(LastLabel, n_classes))

    def _replay(self, make: Callable[[], Any]) -> Replay:
        rows, y = self._rows, self._y
        predicted = np.ma.getdata(make().prequential(already_read(rows), y))
        model, tested, scores = make(), np.empty(0, int), []
        for train, test in self._steps:
            # A network may go over each step's rows several times, as in `longhold learn`.
            getattr(model, "practise", model.partial_fit)(already_read(take(rows, train)), y[train])
            tested = np.r_[tested, test]
            guesses = model.predict(already_read(take(rows, tested)))
            scores.append(self._row_scores(guesses, y[tested]).mean())
        return Replay(self._row_scores(predicted[1:], y[1:]), np.array(scores))

    def _row_scores(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (predicted == y).astype(float) if self._n_classes else 1 - np.square(predicted - y)


def advise(replays: dict[str, Replay]) -> str:
    """Only a clear lead is worth giving up merging, forgetting and classes that stay away."""
    default, drift, last = replays[DEFAULT], replays[DRIFT], replays[LAST_LABEL]
    leads = drift.stretch_scores - default.stretch_scores
    noise = _STANDARD_ERRORS_THAT_COUNT * leads.std(ddof=1) / np.sqrt(len(leads))
    if leads.mean() <= max(noise, _LEAST_LEAD):
        return (
            "The default mode suits this data: in the file's order --drift is not clearly ahead, "
            "and the default keeps all that it learns."
        )
    if last.in_order + _LEAST_LEAD >= drift.in_order:
        return (
            "The default mode suits this data. --drift leads in the file's order, but labels come "
            "in runs there, and merely repeating the last one does as well."
        )
    advice = "The drift mode (--drift) suits this data: it is clearly ahead in the file's order."
    if default.by_class > drift.by_class + _LEAST_LEAD:
        advice += " Keep the default if labels arrive late, or if classes return after long gaps."
    return advice


def plot_replays(replays: dict[str, Replay], title: str, is_quantity: bool) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    in_order, by_class = figure.subplots(1, 2, sharey=True)
    for name, replay in replays.items():
        style: Any = {"lw": 2.2, "zorder": 3} if name in (DEFAULT, DRIFT) else {"lw": 1}
        stretches, steps = replay.stretch_scores, replay.step_scores
        ends = np.linspace(0, len(replay.row_scores) + 1, len(stretches) + 1)[1:]
        in_order.plot(ends, stretches, label=name, **style)
        by_class.plot(np.arange(len(steps)) + 1, steps, ".-", **style)
        by_class.set_xticks(np.arange(len(steps)) + 1)
    in_order.set(title="In the file's order", xlabel="Row", ylim=(-0.02, 1.02))
    in_order.set_ylabel("R²" if is_quantity else "Accuracy")
    by_class.set_title("From low to high" if is_quantity else "Class by class")
    by_class.set_xlabel("Step (scored on held-out rows like all those shown so far)")
    for axes in in_order, by_class:
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _steps(y: np.ndarray, is_quantity: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to learn and the rows held out, for each group of classes in turn."""
    order = np.argsort(y, kind="stable")
    if is_quantity:
        groups = np.array_split(order, min(_N_STEPS, len(y) // _HELD_OUT_EVERY))
    else:
        groups = np.split(order, np.flatnonzero(np.diff(y[order])) + 1)
    groups.sort(key=lambda group: len(group) < _HELD_OUT_EVERY)  # the first step needs a test
    if len(groups[0]) < _HELD_OUT_EVERY:
        raise ValueError(f"no class has {_HELD_OUT_EVERY} rows; is the target an identifier?")
    held_out = slice(_HELD_OUT_EVERY - 1, None, _HELD_OUT_EVERY)
    return [
        (
            np.concatenate([np.delete(groups[j], held_out) for j in step]),
            np.concatenate([groups[j][held_out] for j in step]),
        )
        for step in np.array_split(np.arange(len(groups)), min(_N_STEPS, len(groups)))
    ]
