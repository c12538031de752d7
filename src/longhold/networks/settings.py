"""Settings that are given as a name, or as an object with values of its own."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

from sklearn.utils._param_validation import Interval, validate_parameter_constraints

T = TypeVar("T")

COUNT = [Interval(Integral, 1, 1_000_000, closed="both")]
POSITIVE = [Interval(Real, 0, 1e6, closed="right")]
FRACTION = [Interval(Real, 0, 1, closed="both")]


class Checked:
    """A dataclass whose fields are checked as an estimator's parameters are."""

    _constraints: ClassVar[dict[str, list[Any]]] = {}

    def __post_init__(self) -> None:
        validate_parameter_constraints(self._constraints, vars(self), type(self).__name__)


def chosen(setting: str | T, by_name: Mapping[str, T]) -> T:
    return by_name[setting] if isinstance(setting, str) else setting
