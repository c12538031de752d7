"""An experiment from a paper: several methods, each run many times and measured at some points."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy import stats

from longhold.errors import DivergenceError

_TUNING_RUNS = 3
_FIRST_TUNING_SEED = 1_000_000


@dataclass(frozen=True)
class Method:
    name: str
    run: Callable[..., Sequence[float]]  # (data, seed, **setting) -> a score at each point
    published: Mapping[Any, float] = field(default_factory=dict)  # by point
    candidates: Sequence[dict[str, Any]] = ()  # settings; the best on validation data is used
    most_runs: int | None = None  # for a slow method that is not the paper's


@dataclass(frozen=True)
class Experiment:
    title: str
    axis: str  # what the points are
    points: Sequence[Any]
    methods: Sequence[Method]
    n_runs: int  # the paper's
    load: Callable[[Path | None, bool], Any] = lambda folder, for_validation: None
    figures: Mapping[str, Callable[[Any], Figure]] = field(default_factory=dict)  # from the data
    measure: str = "Accuracy"
    first_judged_point: int = 0  # those before it play no part in choosing a setting

    def n_jobs(self, n_runs: int) -> int:
        """How often `reproduce` will call `advance`."""
        n_tuning = min(n_runs, _TUNING_RUNS)
        return sum(
            min(n_runs, method.most_runs or n_runs) + n_tuning * len(method.candidates)
            for method in self.methods
        )


class Result(NamedTuple):
    method: Method
    setting: dict[str, Any]
    scores: np.ndarray  # (runs, points)

    @property
    def label(self) -> str:
        chosen = ", ".join(f"{name}={_spell(value)}" for name, value in self.setting.items())
        return f"{self.method.name} ({chosen})" if chosen else self.method.name

    @property
    def means(self) -> np.ndarray:
        return self.scores.mean(axis=0)

    @property
    def margins(self) -> np.ndarray:
        """Half the width of each mean's 95% interval. A single run has none."""
        if len(self.scores) < 2:
            return np.full(self.scores.shape[1], np.nan)
        return stats.t.ppf(0.975, len(self.scores) - 1) * stats.sem(self.scores, axis=0)


def reproduce(
    experiment: Experiment,
    *,
    n_runs: int | None = None,
    folder: Path | None = None,
    n_workers: int = -1,
    advance: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Run `i` has the seed `i`, so the results do not depend on the number of workers."""
    n_runs = n_runs or experiment.n_runs
    data = experiment.load(folder, False)
    is_tuned = any(method.candidates for method in experiment.methods)
    validation = experiment.load(folder, True) if is_tuned else None
    tuning_seeds = range(_FIRST_TUNING_SEED, _FIRST_TUNING_SEED + min(n_runs, _TUNING_RUNS))

    with Parallel(n_workers, return_as="generator") as parallel:

        def run_all(jobs: Iterable[Callable[[], Any]]) -> np.ndarray:
            return np.array(
                [(scores, advance())[0] for scores in parallel(delayed(job)() for job in jobs)]
            )

        results = []
        for method in experiment.methods:
            setting: dict[str, Any] = {}
            if method.candidates:
                means = run_all(
                    partial(
                        _mean_score, experiment, partial(method.run, validation, seed, **candidate)
                    )
                    for candidate in method.candidates
                    for seed in tuning_seeds
                )
                setting = method.candidates[means.reshape(-1, len(tuning_seeds)).mean(1).argmax()]
            seeds = range(min(n_runs, method.most_runs or n_runs))
            scores = run_all(partial(method.run, data, seed, **setting) for seed in seeds)
            results.append(Result(method, setting, scores))
    return results


def as_document(experiment: Experiment, results: list[Result]) -> dict[str, Any]:
    """Plain values for JSON."""
    methods = [
        {
            "name": result.method.name,
            "setting": result.setting,
            "runs": len(result.scores),
            "mean": result.means.tolist(),
            "margin_95": [
                None if math.isnan(margin) else margin for margin in result.margins.tolist()
            ],
            "published": [result.method.published.get(point) for point in experiment.points],
            "scores": result.scores.tolist(),
        }
        for result in results
    ]
    about = {"title": experiment.title, "measure": experiment.measure, "axis": experiment.axis}
    return about | {"points": list(experiment.points), "methods": methods}


def _mean_score(experiment: Experiment, run: Callable[[], Sequence[float]]) -> float:
    try:
        return float(np.mean(run()[experiment.first_judged_point :]))
    except DivergenceError:
        return -math.inf


def _spell(value: Any) -> str:
    is_power_of_two = isinstance(value, float) and value < 1 and math.frexp(value)[0] == 0.5
    return f"1/{1 / value:.0f}" if is_power_of_two else str(value)
