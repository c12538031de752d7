"""Learn from data that arrives over time, without forgetting and without keeping it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longhold.estimators import Classifier, Regressor, load, merge

__all__ = ["Classifier", "Regressor", "load", "merge"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `longhold --help` need not load scikit-learn and Numba.
    if name not in __all__:
        raise AttributeError(f"module 'longhold' has no attribute {name!r}")
    from longhold import estimators

    return getattr(estimators, name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
