"""The experiments: each teaches the same tasks to every method, and tests it at the end."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import nn

from longhold.experiments.li2019 import models, tasks
from longhold.experiments.li2019.baselines import ElasticWeights, Freezing, Unprotected
from longhold.experiments.li2019.plots import plot_histories
from longhold.experiments.li2019.training import Course, Study, squared_error
from longhold.experiments.reproduction import Experiment, Method
from longhold.experiments.scenarios import Scenario
from longhold.torch import KalmanOptimizer

N_RUNS = 3

METHODS: dict[str, Callable[..., Any]] = {
    "Adam": Unprotected,
    "EWC": ElasticWeights,
    "Freezing": Freezing,
    "Kalman, diagonal": partial(KalmanOptimizer, covariance="diagonal"),
    "Kalman, layer": KalmanOptimizer,
}
_PLOTTED = ("Adam", "Kalman, diagonal", "Kalman, layer")
_PLOTTED_SEED = 0


def comparison(
    name: str,
    title: str,
    load: Callable[[Path | None, bool], Scenario],
    n_tasks: int,
    course: Course,
    strengths: tuple[int, ...],
    thresholds: tuple[float, ...] = (0, 1e-4, 0.01),
    shows_first_scores: bool = False,
) -> Experiment:
    """EWC chooses among `strengths`, and freezing among `thresholds`."""
    firsts = range(n_tasks - 1 if shows_first_scores else 0)
    points = [*(f"{task + 1}, when new" for task in firsts), *map(str, range(1, n_tasks + 1))]

    @cache  # so that the plot finds the runs that were made in this process
    def study_of(folder: Path | None, for_validation: bool) -> Study:
        return Study(course, load(folder, for_validation), _PLOTTED_SEED)

    def run(protect: Any, study: Study, seed: int, **setting: Any) -> list[float]:
        matrix = study.history(protect, seed, **setting)[:, -1]
        return [*(matrix[task, task] for task in firsts), *matrix[-1], matrix[-1].mean()]

    def plot(study: Study) -> Figure:
        histories = {name: study.history(METHODS[name], _PLOTTED_SEED) for name in _PLOTTED}
        return plot_histories(title, histories)

    candidates: dict[str, list[dict[str, Any]]] = {
        "EWC": [{"strength": strength} for strength in strengths],
        "Freezing": [{"threshold": threshold} for threshold in thresholds],
    }
    methods = [
        Method(name, partial(run, protect), candidates=candidates.get(name, ()))
        for name, protect in METHODS.items()
    ]
    figures = {f"{name}-tasks": plot}
    return Experiment(
        title,
        "Task",
        [*points, "mean"],
        methods,
        N_RUNS,
        study_of,
        figures,
        first_judged_point=len(points),
    )


def _one_head_comparison(suffix: str, description: str, course: Course) -> Experiment:
    name, title = f"split-mnist-one-head{suffix}", f"Split MNIST, one head, {description}"
    load = partial(tasks.split_mnist, own_heads=False)
    return comparison(
        name, title, load, 5, course, strengths=(100, 10_000), thresholds=(1e-4, 0.01)
    )


def _has_fast_bfloat16() -> bool:
    features = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return bool(features.get("avx512_bf16"))


def _cifar_comparison(
    name: str,
    title: str,
    load: Callable[..., Scenario],
    n_tasks: int,
    n_classes: int,
    **candidates: Any,
) -> Experiment:
    model = partial(models.convolutional, n_tasks, n_classes)
    options = {"shows_first_scores": True, **candidates}
    if torch.cuda.is_available():
        return comparison(name, title, load, n_tasks, Course(model, 12, device="cuda"), **options)

    def small_model() -> nn.Module:
        return model(channels=16).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    course = Course(small_model, 8, in_bfloat16=_has_fast_bfloat16())
    return comparison(name, f"{title}, scaled down", load, n_tasks, course, **options)


SPLIT_MNIST = comparison(
    "split-mnist",
    "Split MNIST, a head per task (Li et al., Figure 2)",
    partial(tasks.split_mnist, own_heads=True),
    5,
    Course(partial(models.perceptron, n_heads=5, n_classes=2), 3),
    strengths=(100, 1000, 10_000, 100_000),
)
ONE_HEAD = _one_head_comparison("", "cross-entropy", Course(models.perceptron, 5))
ONE_HEAD_SQUARED = _one_head_comparison(
    "-squared", "squared error", Course(models.perceptron, 5, 3e-4, squared_error)
)
PERMUTED_MNIST = comparison(
    "permuted-mnist",
    "Permuted MNIST",
    tasks.permuted_mnist,
    5,
    Course(models.perceptron, 2, 2e-3),
    strengths=(10, 30, 100, 300),
)
CIFAR_HALVES = _cifar_comparison(
    "cifar-halves",
    "CIFAR-10 in two halves (Li et al., Figure 3)",
    tasks.cifar_halves,
    2,
    5,
    strengths=(3, 30, 300),
    thresholds=(0.01, 0.1, 0.5),
)
CIFAR_10_100 = _cifar_comparison(
    "cifar-10-100",
    "CIFAR-10, then CIFAR-100 (Li et al., Figure 4)",
    tasks.cifar_10_then_100,
    3,
    10,
    strengths=(10, 30, 100, 300),
    thresholds=(0.001, 0.01, 0.1),
)
