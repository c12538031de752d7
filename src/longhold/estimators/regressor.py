"""The default regressor."""

from typing import Any

import numpy as np

from longhold.estimators.default import DefaultEstimator
from longhold.estimators.model import Model
from longhold.estimators.quantities import Quantities, read_quantities
from longhold.estimators.regressing import BaseRegressor
from longhold.records import record


@record
class Regressor(BaseRegressor, DefaultEstimator[Quantities]):
    """Learns quantities from tables or images as they arrive, in one pass and without keeping rows.

    The method and the settings are those of `Classifier`, less `class_weight`. `y` may have
    several columns.

    Examples
    --------
    >>> x = np.linspace(0, 6, 500)[:, None]
    >>> model = Regressor().fit(x, np.sin(x[:, 0]))
    >>> mean, std = model.predict([[1.57], [60.0]], return_std=True)
    >>> print(f"{mean[0]:.1f}", std[1] > std[0])
    1.0 True
    """

    def _absorb(
        self, model: Model[Quantities], targets: Quantities, y: Any, weights: np.ndarray
    ) -> tuple[Quantities, np.ndarray]:
        # An exact model predicts the same from any origin, so it can look at the whole batch.
        if targets.origin is None and not model.learner.recipe.drift:
            targets = Quantities.around(read_quantities(y, len(weights))[weights > 0])
        return targets.absorb(y, weights)
