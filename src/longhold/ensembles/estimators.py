"""`EnsembleClassifier` and `EnsembleRegressor`."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils._param_validation import Interval, StrOptions

from longhold.ensembles.combiners import CodingEfficiency, EstimatedError, Generalised, Mean, Vote
from longhold.ensembles.consolidation import Consolidation
from longhold.ensembles.ensemble import Ensemble, Layers, Opinions, first_memories, needed_estimates
from longhold.ensembles.estimates import LARGEST, SQUARED
from longhold.ensembles.parts import Combiner, Diversity, Setting
from longhold.ensembles.penalties import JensenShannon, NegativeCorrelation
from longhold.ensembles.sampling import (
    Bagging,
    Boosting,
    EfficiencyExtremes,
    KFold,
    RandomWeights,
    Rotation,
)
from longhold.estimators.labels import Labels
from longhold.estimators.model import Model, Targets
from longhold.estimators.quantities import Quantities
from longhold.networks import FELRegressor, MLPRegressor
from longhold.networks.architectures import Expanded, SingleNetwork
from longhold.networks.base import NetworkEstimator, NetworkRecipe, settings
from longhold.networks.label_columns import LabelColumns
from longhold.networks.passes import Weights
from longhold.networks.recurrent import Recurrent
from longhold.networks.settings import chosen
from longhold.networks.tasks import NetworkClassifier, NetworkRegressor
from longhold.records import record

MAX_MEMBERS = 256
MAX_FIXED_WEIGHTS = 2**28
MEMBERS: dict[str, SingleNetwork[Any]] = {
    "fel": FELRegressor(n_top=4),  # sparser than one alone, since the others make up for it
    "feature-sign": FELRegressor(expansion="feature-sign"),
    "mlp": MLPRegressor(),
}
DIVERSITIES: dict[str, Diversity] = {
    "random-weights": RandomWeights(),
    "k-fold": KFold(),
    "bagging": Bagging(),
    "boosting": Boosting(),
    "negative-correlation": NegativeCorrelation(),
    "jensen-shannon": JensenShannon(),
    "efficiency": EfficiencyExtremes(),
    "rotation": Rotation(),
}
COMBINERS: dict[str, Combiner] = {
    "mean": Mean(),
    "vote": Vote(),
    "generalised": Generalised(),
    "estimated-error": EstimatedError(),
    "consolidation": Consolidation(),
    "efficiency": CodingEfficiency(),
}


@settings
class EnsembleEstimator(NetworkEstimator[Targets]):
    member: str | SingleNetwork[Any] = "fel"
    diversity: str | Diversity = "negative-correlation"
    combiner: str | Combiner = "mean"
    n_members: int = 7

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NetworkEstimator._parameter_constraints,
        "member": [StrOptions(set(MEMBERS)), SingleNetwork],
        "diversity": [StrOptions(set(DIVERSITIES)), Diversity],
        "combiner": [StrOptions(set(COMBINERS)), Combiner],
        "n_members": [Interval(Integral, 2, MAX_MEMBERS, closed="both")],
    }

    def opinions(self, X: Any) -> Opinions:
        """Each member's raw outputs and its estimates of their errors, in the network's units."""
        model = self._learned()
        ensemble: Any = self._readout().trainee
        parts = map(ensemble.opinions, model.learner.codes(self._read(model.learner, X)))
        return Opinions(*map(np.concatenate, zip(*parts, strict=True)))

    def _recipe_with(self, seed: int) -> NetworkRecipe:
        member, diversity, combiner = self._parts()
        member._validate_params()
        if isinstance(member, Recurrent) or getattr(member, "remedy", None):
            raise ValueError("a member must be a feedforward network without a remedy")
        if self.n_members * member.hidden * getattr(member, "size", 1) > MAX_FIXED_WEIGHTS:
            raise ValueError(
                f"n_members * hidden * size is beyond the limit of {MAX_FIXED_WEIGHTS:,}"
            )
        for name, part in ("diversity", diversity), ("combiner", combiner):
            if objection := part.objection(self._setting()):
                raise ValueError(f"{name}={getattr(self, name)!r} cannot work here: {objection}")
        if len({diversity.estimates, combiner.estimates} - {None}) > 1:
            raise ValueError(
                f"diversity={self.diversity!r} cannot work with combiner={self.combiner!r}: it "
                "needs each member's own estimate of its largest error, and a member makes only one"
            )
        return super()._recipe_with(seed)

    def _draw(self, n_inputs: int, rng: np.random.Generator) -> Ensemble:
        member, diversity, combiner = self._parts()
        kind, is_separate = needed_estimates(diversity, combiner)
        each = [
            member._draw_network(n_inputs, rng) for _ in range(self.n_members * (1 + is_separate))
        ]
        networks = replace(
            each[0],
            weights=Weights(*map(np.stack, zip(*(one.weights for one in each), strict=True))),
            layer=Layers(tuple(one.layer for one in each)),
        )
        if kind in (SQUARED, LARGEST):
            networks.map_outputs(lambda output: np.insert(output, 0, 0, axis=-1))
        memories = first_memories(diversity, combiner, self._setting(), rng)
        return Ensemble(networks, int(self.n_members), 0, kind, diversity, combiner, memories)

    def _parts(self) -> tuple[SingleNetwork[Any], Diversity, Combiner]:
        return (
            chosen(self.member, MEMBERS),
            chosen(self.diversity, DIVERSITIES),
            chosen(self.combiner, COMBINERS),
        )

    def _setting(self) -> Setting:
        has_codes = isinstance(chosen(self.member, MEMBERS), Expanded)
        return Setting(int(self.n_members), is_classifier(self), has_codes)


@record
@settings
class EnsembleClassifier(EnsembleEstimator[Labels], NetworkClassifier):
    """Networks that forget in different places, and so remember together (Coop, 2013, §4).

    Parameters
    ----------
    member : {"fel", "feature-sign", "mlp"} or a feedforward network
        A network gives its architecture and step. The ensemble's own `scale`, `passes`,
        `class_weight` and `random_state` stand in for its.
    diversity : str or Diversity
        One of `DIVERSITIES`, by name or with settings of its own.
    combiner : str or Combiner
        One of `COMBINERS`, likewise.
    n_members : int
    scale, passes, class_weight, random_state
        As in `MLPClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> EnsembleClassifier().fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    def _absorb(
        self, model: Model[Labels], targets: Labels, y: Any, weights: np.ndarray
    ) -> tuple[Labels, np.ndarray]:
        labels, positions = targets.absorb(y, weights)
        if isinstance(labels, LabelColumns) and isinstance(self._parts()[2], Vote):
            raise ValueError("a member has one vote, and y has several columns")
        return labels, positions


@record
@settings
class EnsembleRegressor(EnsembleEstimator[Quantities], NetworkRegressor):
    """`EnsembleClassifier` for quantities. `y` may have several columns."""
