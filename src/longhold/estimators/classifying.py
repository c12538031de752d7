"""From outputs to classes, for every classifier."""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions

from longhold.estimators.base import Estimator
from longhold.estimators.labels import Labels, as_label, read_labels
from longhold.estimators.model import Model
from longhold.estimators.parts import AnyRecipe
from longhold.estimators.scores import estimates, log_odds
from longhold.estimators.weights import read_weights

NEVER = -1e30

CLASS_WEIGHTS = [dict, StrOptions({"balanced"}), None]


class BaseClassifier(ClassifierMixin, Estimator[Labels]):
    _no_targets = Labels()
    class_weight: dict[Any, float] | str | None

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.targets.array

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Learn these rows on top of all the earlier ones. `classes` is optional."""
        model = self._model_for(X)
        rows, declared = self._read(model.learner, X), model.targets
        if classes is not None:
            declared = declared.including(read_labels(list(classes), len(classes))[0])
        self._learn(model, rows, y, sample_weight, declared=declared)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`."""
        return self._probabilities(X, self._learned().targets, slice(None))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows predicted correctly. A class that was never learned counts as wrong."""
        is_right = self._learned().targets.match(self.predict(X), y)
        return float(np.average(is_right, weights=read_weights(sample_weight, len(is_right))))

    def _probabilities(self, X: Any, labels: Labels, outputs: slice) -> np.ndarray:
        model = replace(self.model_, targets=labels)
        readout, counts = model.learner.readout, model.learner.totals[outputs]
        as_probabilities = _scores_of(model).probabilities(readout, outputs, counts)

        def probabilities(code: Any) -> np.ndarray:
            scores = self._weigh(model, readout.predict(code)[:, outputs], counts)
            return as_probabilities(scores, code)

        return self._map_codes(X, probabilities)

    def _recipe(self) -> AnyRecipe:
        recipe = super()._recipe()
        self._class_weights(self._no_targets, np.zeros(0))  # refuses bad ones now
        return recipe

    def _decide(self, model: Model[Labels], outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return model.targets.array[self._weigh(model, outputs, totals).argmax(axis=1)]

    def _weigh(self, model: Model[Labels], scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        weights = self._class_weights(model.targets, counts) * (counts > 0)
        if self.class_weight is not None:
            scores = _scores_of(model).weigh(scores, weights)
        return np.where(weights > 0, scores, NEVER)

    def _class_weights(self, labels: Labels, counts: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(counts.shape)
        if self.class_weight == "balanced":
            return counts.sum(axis=-1, keepdims=True) / np.where(counts > 0, counts, np.inf)
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight must be a dict or 'balanced', not {self.class_weight!r}"
            )
        weights = np.ones(counts.shape)
        for label, weight in self.class_weight.items():
            if not (isinstance(weight, int | float | np.number) and 0 <= weight < math.inf):
                raise ValueError(f"class_weight for {label!r} must be 0 or more, not {weight!r}")
            if (position := labels.position.get(as_label(label))) is not None:
                weights[..., position] = weight
        return weights


def _scores_of(model: Model[Labels]) -> ModuleType:
    return estimates if model.learner.recipe.drift else log_odds
