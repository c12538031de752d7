"""The rows of a table: estimators, each run under one protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.base import clone

from longhold.experiments.measures import replay
from longhold.experiments.reproduction import Method
from longhold.experiments.scenarios import Data, classes_withdrawn

STEP = 1 / 32
AS_IN_THE_PAPER: dict[str, Any] = {"scale": False, "output_bias": False, "step_size": STEP}
TRIGGER: dict[str, Any] = {"n_top": 4, "n_bottom": 1}
RUNS_OF_AN_ADDED_ROW = 30

Protocol = Callable[[Any, Any, int], Sequence[float]]  # (estimator, data, seed) -> scores


@dataclass(frozen=True)
class Table:
    protocol: Protocol
    published_at: Sequence[Any] = ()
    steps: Sequence[float] = tuple(2.0**-k for k in range(4, 13))

    def paper(self, name: str, estimator: Any, *published: float) -> Method:
        figures = dict(zip(self.published_at, published, strict=True)) if published else {}
        return Method(name, partial(_run, self.protocol, estimator), figures)

    def added(self, name: str, estimator: Any, most_runs: int = RUNS_OF_AN_ADDED_ROW) -> Method:
        return Method(name, partial(_run, self.protocol, estimator), most_runs=most_runs)

    def at_best_step(self, method: Method) -> Method:
        candidates = [{"step_size": step} for step in self.steps]
        return Method(method.name, method.run, {}, candidates, RUNS_OF_AN_ADDED_ROW)


@dataclass(frozen=True)
class Withdrawal:
    """Two of four classes are withheld for the last part of training, and all four are tested."""

    draw: Callable[[Any, int], tuple[Data, Data]]  # (data, seed) -> training and test sets
    withdrawn: tuple[int, ...]
    n_steps: int
    fractions: Sequence[float]

    def __call__(self, estimator: Any, data: Any, seed: int) -> list[float]:
        train, test = self.draw(data, seed)
        models = (self.teach(estimator, train, test, fraction, seed) for fraction in self.fractions)
        return [model.score(*test) for model in models]

    def teach(self, estimator: Any, train: Data, test: Data, fraction: float, seed: int) -> Any:
        scenario = classes_withdrawn(
            train, test, self.withdrawn, fraction, n_steps=self.n_steps, random_state=seed
        )
        *_, model = replay(clone(estimator), scenario)
        return model


def _run(
    protocol: Protocol, estimator: Any, data: Any, seed: int, **setting: Any
) -> Sequence[float]:
    return protocol(clone(estimator).set_params(random_state=seed, **setting), data, seed)
