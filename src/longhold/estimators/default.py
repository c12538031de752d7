"""What the default `Classifier` and `Regressor` have that the networks lack."""

import os
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils._param_validation import Interval, StrOptions

from longhold.encoders import Encoder
from longhold.estimators.base import Estimator
from longhold.estimators.calibration import Calibration
from longhold.estimators.embedding import Embedding, EmbeddingRecipe, layout_for
from longhold.estimators.model import Model, Targets
from longhold.estimators.recipe import MAX_SIZE, Recipe


class DefaultEstimator(Estimator[Targets]):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Estimator._parameter_constraints,
        "drift": ["boolean"],
        "size": [Interval(Integral, 32, MAX_SIZE, closed="both"), None],
        "expansion": [StrOptions({"auto", "tiles", "filters", "projection"})],
        "encoder": [str, os.PathLike, Encoder, None],
    }

    def __init__(
        self,
        *,
        drift: bool = False,
        size: int | None = None,
        expansion: str = "auto",
        encoder: str | os.PathLike[str] | Encoder | None = None,
        random_state: Any = 0,
    ) -> None:
        self.drift = drift
        self.size = size
        self.expansion = expansion
        self.encoder = encoder
        self.random_state = random_state

    def familiarity(self, X: Any) -> np.ndarray:
        """From 0 to 1, how like the learned rows each row is. The lowest deserve a look.

        It falls with the readout's uncertainty about the row, and for a classifier, with the
        distance from its outputs to those of every class. It is a ranking, not a probability.
        """
        readout: Any = self._learned().learner.readout
        return 1 / (1 + self._map_codes(X, readout.strangeness))

    def move_encoder(self, name: str | os.PathLike[str]) -> Self:
        """Look for the same encoder in another folder, or under another name on the hub."""
        learner = self.model_.learner
        if not isinstance(learner.expansion, Embedding):
            raise ValueError("this model has no encoder")
        old = learner.expansion.encoder
        new = Encoder.open(name, side=old.side)
        if new != old:
            raise ValueError(f"the weights or settings of {name} differ from those of {old.name}")
        learner.expansion, self.encoder = replace(learner.expansion, encoder=new), new
        return self

    def _recipe_with(self, seed: int) -> Recipe:
        recipe = Recipe(
            self.expansion,
            self.size and int(self.size),
            bool(self.drift),
            seed,
            is_classifier(self),
        )
        if self.encoder is None:
            return recipe
        if self.expansion not in ("auto", "projection"):
            raise ValueError(f"embeddings take the projection, not expansion={self.expansion!r}")
        return EmbeddingRecipe(**vars(recipe), encoder=Encoder.of(self.encoder))

    def _survey(self, calibration: Calibration, X: Any, sample_weight: Any) -> Any:
        if self.encoder is not None:
            calibration.expect(layout_for(X))
        return super()._survey(calibration, X, sample_weight)

    def _model_for(self, X: Any) -> Model[Any]:
        if self.encoder is None or hasattr(self, "model_"):
            return super()._model_for(X)
        calibration = Calibration()
        calibration.expect(layout_for(X))
        return Model(calibration.learner(self._recipe()), self._no_targets)
