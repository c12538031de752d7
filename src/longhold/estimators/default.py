"""What the default `Classifier` and `Regressor` have that the networks lack."""

from numbers import Integral
from typing import Any, ClassVar

from sklearn.utils._param_validation import Interval, StrOptions

from longhold.estimators.base import Estimator
from longhold.estimators.model import Targets
from longhold.estimators.recipe import MAX_SIZE, Recipe


class DefaultEstimator(Estimator[Targets]):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Estimator._parameter_constraints,
        "drift": ["boolean"],
        "size": [Interval(Integral, 32, MAX_SIZE, closed="both"), None],
        "expansion": [StrOptions({"auto", "tiles", "filters", "projection"})],
    }

    def __init__(
        self,
        *,
        drift: bool = False,
        size: int | None = None,
        expansion: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.drift = drift
        self.size = size
        self.expansion = expansion
        self.random_state = random_state

    def _recipe_with(self, seed: int) -> Recipe:
        return Recipe(self.expansion, self.size and int(self.size), bool(self.drift), seed)
