"""What every estimator shares: all but its settings and the meaning of an output."""

import os
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from longhold.codes import Code
from longhold.estimators.calibration import Calibration
from longhold.estimators.columns import Columns
from longhold.estimators.forgetting import forget_batches
from longhold.estimators.learner import Batch, Batches, Learner, take
from longhold.estimators.model import Model, Targets
from longhold.estimators.parts import AnyRecipe
from longhold.estimators.storage import saved_name, to_document
from longhold.estimators.weights import read_weights
from longhold.files.archive import write_archive


class Estimator(BaseEstimator, Generic[Targets]):
    """Every method that learns checks all of its input before it changes anything."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {"random_state": ["random_state"]}
    _no_targets: Targets
    _can_fail_midway = False
    random_state: Any
    model_: Model[Targets]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh: calibrate on all of `X`, then learn it."""
        recipe, calibration = self._recipe(), Calibration()
        rows = self._survey(calibration, X, sample_weight)
        model = Model(calibration.learner(recipe), self._no_targets)
        self._learn(model, rows, y, sample_weight, in_any_order=True)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows on top of all the earlier ones."""
        model = self._model_for(X)
        self._learn(model, self._read(model.learner, X), y, sample_weight)
        return self

    def prequential(self, X: Any, y: Any, sample_weight: Any = None) -> np.ma.MaskedArray:
        """Learn row by row, and return what was predicted just before each.

        A row that comes before anything was learned is masked.
        """
        model = self._model_for(X)
        return self._learn(model, self._read(model.learner, X), y, sample_weight, predicts=True)

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take these rows back out, as if they had never been learned.

        Pass the weights that they were learned with. A class whose last row goes disappears. If the
        sums show that a row was never learned, a `ValueError` is raised and nothing changes.
        """
        self.model_ = forget_batches(self._learned(), [(X, y, sample_weight)])
        return self

    def calibrate(self, X: Any, sample_weight: Any = None) -> Self:
        """Fix the columns' kinds and scales from `X`, so that `partial_fit` needs no warm-up.

        For data larger than memory, pass a `Calibration` to which each batch has been added.
        """
        if self.__sklearn_is_fitted__():
            raise ValueError(
                "this model has already learned, and a new calibration would void that; "
                "calibrate a new model, or call fit to start afresh"
            )
        recipe, calibration = self._recipe(), X
        if not isinstance(X, Calibration):
            calibration = Calibration()
            self._survey(calibration, X, sample_weight)
        self.model_ = Model(calibration.learner(recipe), self._no_targets)
        return self

    def blank(self) -> Self:
        """An empty model with the same settings, expansion and calibration."""
        if not hasattr(self, "model_") or self.model_.learner.held is not None:
            raise NotFittedError(
                "this model has no final calibration to share yet: call calibrate or fit, "
                "or let partial_fit finish its warm-up"
            )
        blank = clone(self)
        blank.model_ = Model(self.model_.learner.blank(), self._no_targets, self.model_.target_name)
        return blank

    def predict(self, X: Any) -> np.ndarray:
        model = self._learned()
        predict, totals = model.learner.readout.predict, model.learner.totals
        return self._map_codes(X, lambda code: self._decide(model, predict(code), totals))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `longhold.load` reads."""
        if not hasattr(self, "model_"):
            raise NotFittedError("there is nothing to save yet: call fit, partial_fit or calibrate")
        learner = self.model_.learner
        settings = self.get_params(deep=False) | {"random_state": learner.recipe.seed}
        document = {
            "estimator": saved_name(self),
            "settings": to_document(settings),
            "model": to_document(self.model_),
        }
        write_archive(Path(path), document)

    @property
    def n_samples_seen_(self) -> int:
        return self.model_.learner.n_rows

    @property
    def n_features_in_(self) -> int:
        return self._columns().n_inputs

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self._columns().names
        if names is None:
            raise AttributeError("the model's columns have no names")
        return np.array(names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_") and self.n_samples_seen_ > 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.three_d_array = True
        tags.input_tags.sparse = True
        return tags

    def _decide(self, model: Model[Targets], outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Turn the readout's outputs into predictions. `totals` may have a row for each."""
        raise NotImplementedError

    def _recipe_with(self, seed: int) -> AnyRecipe:
        raise NotImplementedError

    def _recipe(self) -> AnyRecipe:
        self._validate_params()
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return self._recipe_with(int(seed))

    def _model_for(self, X: Any) -> Model[Targets]:
        """The model that learning `X` starts from. It replaces `model_` only on success."""
        if not hasattr(self, "model_"):
            return Model(Learner.uncalibrated(self._recipe(), X), self._no_targets)
        return replace(self.model_, learner=self.model_.learner.settled(X))

    def _survey(self, calibration: Calibration, X: Any, sample_weight: Any) -> Any:
        return calibration.add(X, sample_weight)

    def _read(self, learner: Learner, X: Any) -> Any:
        return X if isinstance(X, Code) else learner.layout.read(X)

    def _learn(
        self,
        model: Model[Targets],
        rows: Any,
        y: Any,
        sample_weight: Any,
        *,
        declared: Targets | None = None,
        predicts: bool = False,
        in_any_order: bool = False,
    ) -> Any:
        """`declared` is the model's targets with more outputs that the user has announced."""
        if y is None:
            raise ValueError("learning requires y to be passed, but the target y is None")
        weights = read_weights(sample_weight, len(rows))
        if model.learner.n_rows == 0 and not weights.any():
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        targets, values = self._absorb(model, declared or model.targets, y, weights)

        # No input is refused from here on.
        n_unanswered = 0 if model.learner.n_rows else int((weights > 0).argmax()) + 1
        chunks = model.learner.chunks(len(rows), targets.n_outputs)
        may_stop = len(chunks) > 1 or self._can_fail_midway  # long work may be interrupted
        if may_stop and hasattr(self, "model_") and model.learner is self.model_.learner:
            model.learner = model.learner.copy()
        if targets is not model.targets:
            model.learner.insert_outputs(targets.insertions(model.targets))
            model.targets = targets

        def batch(part: slice | np.ndarray) -> Batch:
            return Batch(take(rows, part), targets.to_targets(values[part]), weights[part])

        learner = model.learner
        if predicts:
            parts = [self._decide(model, *learner.prequential(batch(chunk))) for chunk in chunks]
        else:
            (self._learn_in_any_order if in_any_order else _learn_in_order)(learner, batch, chunks)
        if model.target_name is None and isinstance(getattr(y, "name", None), str):
            model.target_name = y.name or None
        self.model_ = model
        return _masked(np.concatenate(parts), n_unanswered) if predicts else None

    def _learn_in_any_order(self, learner: Learner, batch: Batches, chunks: list[slice]) -> None:
        _learn_in_order(learner, batch, chunks)

    def _absorb(
        self, model: Model[Targets], targets: Targets, y: Any, weights: np.ndarray
    ) -> tuple[Targets, np.ndarray]:
        return targets.absorb(y, weights)

    def _learned(self) -> Model[Targets]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"this {type(self).__name__} has learned nothing yet: call fit or partial_fit first"
            )
        return self.model_

    def _map_codes(self, X: Any, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        learner = self._learned().learner
        return np.concatenate([function(code) for code in learner.codes(self._read(learner, X))])

    def _columns(self) -> Columns:
        layout = self.model_.learner.layout
        if not isinstance(layout, Columns):
            raise AttributeError("a model of images has no columns")
        return layout


def _learn_in_order(learner: Learner, batch: Batches, chunks: list[slice]) -> None:
    for chunk in chunks:
        learner.learn(batch(chunk))


def _masked(predictions: np.ndarray, n_first: int) -> np.ma.MaskedArray:
    mask = np.zeros(predictions.shape, bool)
    mask[:n_first] = True
    return np.ma.array(predictions, mask=mask)
