"""A network as a classifier, and as a regressor."""

from dataclasses import replace
from typing import Any

import numpy as np

from longhold.estimators.classifying import BaseClassifier
from longhold.estimators.labels import Labels
from longhold.estimators.model import Model
from longhold.estimators.quantities import Quantities
from longhold.estimators.regressing import BaseRegressor
from longhold.estimators.weights import read_weights
from longhold.networks.base import NetworkEstimator, settings
from longhold.networks.label_columns import LabelColumns, label_table


@settings
class NetworkClassifier(BaseClassifier, NetworkEstimator[Labels]):
    """If `y` has several columns, `classes_` and `predict_proba` give a list, one for each."""

    class_weight: dict[Any, float] | str | None = None

    _no_targets = LabelColumns()

    @property
    def classes_(self) -> Any:
        targets = self.model_.targets
        if isinstance(targets, LabelColumns):
            return [labels.array for labels in targets.columns]
        return targets.array

    def predict_proba(self, X: Any) -> Any:
        model = self._learned()
        if not isinstance(model.targets, LabelColumns):
            return super().predict_proba(X)
        columns = zip(model.targets.columns, model.targets.parts, strict=True)
        return [self._probabilities(X, labels, part) for labels, part in columns]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows with every label right."""
        targets = self._learned().targets
        if not isinstance(targets, LabelColumns):
            return super().score(X, y, sample_weight)
        predicted, actual = self.predict(X), label_table(y)
        if actual.shape != predicted.shape:
            raise ValueError(f"y should have the shape {predicted.shape}, not {actual.shape}")
        is_right = [
            labels.match(predicted[:, j], actual[:, j]) for j, labels in enumerate(targets.columns)
        ]
        weights = read_weights(sample_weight, len(actual))
        return float(np.average(np.all(is_right, axis=0), weights=weights))

    def _decide(self, model: Model[Labels], outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        if not isinstance(model.targets, LabelColumns):
            return super()._decide(model, outputs, totals)
        columns = [
            self._decide(replace(model, targets=labels), outputs[:, part], totals[..., part])
            for labels, part in zip(model.targets.columns, model.targets.parts, strict=True)
        ]
        are_alike = len({column.dtype.kind for column in columns}) == 1
        return np.stack(columns, axis=1, dtype=None if are_alike else object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class NetworkRegressor(BaseRegressor, NetworkEstimator[Quantities]):
    """Unscaled, it measures targets from 0 and not from the first one."""

    def _absorb(
        self, model: Model[Quantities], targets: Quantities, y: Any, weights: np.ndarray
    ) -> tuple[Quantities, np.ndarray]:
        absorbed, values = targets.absorb(y, weights)
        if targets.origin is None and not self.scale:
            absorbed = Quantities(np.zeros(values.shape[1:]))
        return absorbed, values
