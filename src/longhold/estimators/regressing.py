"""From outputs to quantities, for every regressor."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from longhold.codes import Code
from longhold.estimators.base import Estimator
from longhold.estimators.model import Model
from longhold.estimators.quantities import Quantities, read_quantities
from longhold.estimators.weights import read_weights


class BaseRegressor(MultiOutputMixin, RegressorMixin, Estimator[Quantities]):
    _no_targets = Quantities()

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions and, if asked, the standard deviation of the true value around each."""
        if not return_std:
            return super().predict(X)
        model = self._learned()
        readout, quantities = model.learner.readout, model.targets
        noise = readout.noise()

        def mean_and_std(code: Code) -> np.ndarray:
            std = quantities.shaped(np.sqrt(np.outer(1 + readout.leverage(code), noise)))
            return np.stack([quantities.from_targets(readout.predict(code)), std], axis=1)

        both = self._map_codes(X, mean_and_std)
        return both[:, 0], both[:, 1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance of `y` that the predictions explain."""
        from sklearn.metrics import r2_score  # slow to import, and predicting has no need of it

        predicted = self.predict(X)
        weights = read_weights(sample_weight, len(predicted))
        return r2_score(read_quantities(y, len(predicted)), predicted, sample_weight=weights)

    def _decide(
        self, model: Model[Quantities], outputs: np.ndarray, totals: np.ndarray
    ) -> np.ndarray:
        return model.targets.from_targets(outputs)
