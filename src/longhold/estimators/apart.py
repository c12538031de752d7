"""What it takes for models to learn in other processes, and then merge."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from longhold.estimators.base import Estimator
from longhold.estimators.learner import Learner
from longhold.estimators.merging import Mergeable, merge, require_mergeable
from longhold.estimators.model import Model


@dataclass(frozen=True)
class Blank:
    """Calling it gives `estimator.blank()`. It is small to send, as it has no empty sums."""

    settings: Estimator[Any]
    parts: tuple[Any, Any, Any]

    @classmethod
    def of(cls, estimator: Estimator[Any]) -> "Blank":
        require_mergeable(estimator)
        learner = estimator.model_.learner
        return cls(clone(estimator), (learner.recipe, learner.layout, learner.expansion))

    def __call__(self) -> Estimator[Any]:
        blank = clone(self.settings)
        blank.model_ = Model(Learner.empty(*self.parts), blank._no_targets)
        return blank


def require_order_free(estimator: Estimator[Any]) -> None:
    """For before any long work: it needs no calibration."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"only Longhold's models can learn apart, not a {type(estimator).__name__}")
    if getattr(estimator, "drift", True):
        raise ValueError(
            "networks and models with drift depend on the order of their rows, so they cannot "
            "learn apart; the default model can"
        )


def merge_two(first: Mergeable, second: Mergeable) -> Mergeable:
    return merge([first, second])
