"""What the estimators that are trained by gradient descent share."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_regressor

from longhold.estimators.base import Estimator
from longhold.estimators.columns import Columns
from longhold.estimators.learner import Batches, Learner
from longhold.estimators.model import Targets
from longhold.estimators.parts import Layout
from longhold.estimators.sample import Sample
from longhold.networks.draws import Clock
from longhold.networks.inputs import ImageInputs, Inputs, RawInputs, TableInputs
from longhold.networks.readout import NetworkReadout, Trainee
from longhold.networks.settings import COUNT
from longhold.networks.target_scale import TargetScale
from longhold.records import record

settings = dataclass(kw_only=True, eq=False, repr=False)  # the constructor that scikit-learn wants

_ENOUGH_STEPS = 100_000
_MOST_PASSES = 500


@settings
class NetworkEstimator(Estimator[Targets]):
    scale: bool = True
    passes: int | None = None
    random_state: Any = 0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Estimator._parameter_constraints,
        "scale": ["boolean"],
        "passes": [*COUNT, None],
    }
    _can_fail_midway = True

    def practise(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows on top of all the earlier ones, in shuffled passes as `fit` does."""
        model = self._model_for(X)
        self._learn(model, self._read(model.learner, X), y, sample_weight, in_any_order=True)
        return self

    def _learn_in_any_order(self, learner: Learner, batch: Batches, chunks: list[slice]) -> None:
        n_rows, rng = chunks[-1].stop, np.random.default_rng([learner.recipe.seed, learner.n_rows])
        enough = min(math.ceil(_ENOUGH_STEPS / (learner.n_rows + n_rows)), _MOST_PASSES)
        order = rng.permutation(n_rows)
        for chunk in chunks:
            learner.learn(batch(order[chunk]))

        # The later passes are not counted as rows.
        n_later = (self.passes or enough) - 1
        order = rng.permuted(np.tile(order, (n_later, 1)), axis=1).ravel()
        for chunk in learner.chunks(len(order), len(learner.totals)):
            rows, targets, weights = batch(order[chunk])
            learner.readout.learn(learner.expansion.encode(rows), targets, weights)

    def _recipe_with(self, seed: int) -> "NetworkRecipe":
        return NetworkRecipe(clone(self).set_params(random_state=seed))

    def _draw(self, n_inputs: int, rng: np.random.Generator) -> Trainee:
        raise NotImplementedError

    def _readout(self) -> NetworkReadout:
        readout = self._learned().learner.readout
        assert isinstance(readout, NetworkReadout)
        return readout


@record
@dataclass(frozen=True)
class NetworkRecipe:
    settings: NetworkEstimator[Any]  # a copy that never learns

    drift = True

    @property
    def seed(self) -> int:
        return self.settings.random_state

    def build_expansion(self, layout: Layout, sample: Sample | None) -> Inputs:
        if self.settings.scale:
            if isinstance(layout, Columns):
                return TableInputs.calibrated(layout, sample)
            return ImageInputs(layout.n_channels)
        if not (isinstance(layout, Columns) and layout.are_all_numbers):
            raise ValueError("scale=False needs a table of numbers alone")
        return RawInputs(len(layout.kinds))

    def build_readout(self, expansion: Inputs, n_outputs: int) -> NetworkReadout:
        trainee = self.settings._draw(expansion.width, np.random.default_rng(self.seed))
        scale = TargetScale.empty() if self.settings.scale and is_regressor(self.settings) else None
        readout = NetworkReadout(trainee, scale, Clock(self.seed, 0), np.zeros(0))
        readout.insert_outputs(np.zeros(n_outputs, int))
        return readout
