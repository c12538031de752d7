"""`Classifier` and `Regressor` for River."""

from typing import Any

import numpy as np
from river import base

from longhold import estimators
from longhold.codes import Code
from longhold.estimators.columns import already_read
from longhold.estimators.learner import WARM_UP_ROWS
from longhold.estimators.quantities import MAX_MAGNITUDE
from longhold.estimators.weights import read_weights
from longhold.river.keys import Features, Keys

_UNIT_WEIGHT, _NO_WEIGHT = np.ones(1), np.zeros(1)


class _Adapter:
    """Holds the first rows, to find their keys. Whenever their number doubles, it starts again.

    The usual row skips the estimator's checks of tables, which would cost more than learning it.
    """

    _kind: type[estimators.Estimator[Any]]
    _get_params: Any

    def __init__(
        self,
        drift: bool = False,
        size: int | None = None,
        expansion: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.drift = drift
        self.size = size
        self.expansion = expansion
        self.random_state = random_state
        self._estimator: Any = None
        self._keys = Keys([])
        self._held: list[tuple[Features, Any, float]] | None = []
        self._latest: tuple[Features, Code] | None = None

    def learn_one(self, x: Features, y: Any, w: float = 1.0) -> None:
        """A weight `w` of 3 counts as three such rows. A bad row changes nothing."""
        weights = _UNIT_WEIGHT if w == 1 else read_weights(w, 1)
        if w == 0:
            return
        held = None if self._held is None else [*self._held, (dict(x), y, w)]
        if held is not None and len(held).bit_count() == 1:
            self._start_again(held)
        elif (targets := self._known_targets(y)) is None:
            self._estimator.partial_fit(already_read(self._row(x)), [y], sample_weight=weights)
        else:
            learner = self._estimator.model_.learner
            learner.readout.learn(self._encode(x), targets, weights)
            learner.totals += targets[0] if w == 1 else w * targets[0]
            learner.n_rows += 1
        self._held = held if held is not None and len(held) < WARM_UP_ROWS else None
        self._latest = None

    def _start_again(self, held: list[tuple[Features, Any, float]]) -> None:
        features, y, weights = zip(*held, strict=True)
        keys, calibration = Keys(features), estimators.Calibration()
        rows = already_read(np.array([keys.read(x) for x in features], float))
        calibration.expect(keys.columns)
        calibration.add(rows, weights)
        estimator = self._kind(**self._get_params()).calibrate(calibration)
        self._estimator, self._keys = estimator.partial_fit(rows, y, sample_weight=weights), keys

    def _known_targets(self, y: Any) -> np.ndarray | None:
        """None if `y` needs the estimator's own checks."""
        raise NotImplementedError

    def _encode(self, x: Features) -> Code:
        """A row is usually learned just after it is predicted, and is then encoded only once."""
        latest = self._latest
        if latest is None or latest[0] != x:
            expansion = self._estimator.model_.learner.expansion
            latest = self._latest = dict(x), expansion.encode(self._row(x))
        return latest[1]

    def _row(self, x: Features) -> np.ndarray:
        return np.array(self._keys.read(x), float, ndmin=2)

    def _outputs(self, x: Features) -> np.ndarray:
        learner, code = self._estimator.model_.learner, self._encode(x)
        if not self.drift:
            return learner.readout.predict(code)
        # One compiled call, which is quicker than `predict`. A row without weight teaches nothing.
        return learner.readout.prequential(code, np.zeros((1, len(learner.totals))), _NO_WEIGHT)


class Classifier(_Adapter, base.Classifier):
    """`longhold.Classifier`, one dictionary at a time. It has the same settings, less `encoder`.

    Keys may come in any order, be absent, or appear late. Values are numbers, text or dates.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = Classifier(drift=True)
    >>> accuracy = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    >>> accuracy.get() > 0.88
    True
    """

    _kind = estimators.Classifier

    def __init__(
        self,
        drift: bool = False,
        size: int | None = None,
        expansion: str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        random_state: int = 0,
    ) -> None:
        super().__init__(drift, size, expansion, random_state)
        self.class_weight = class_weight

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """None until something has been learned."""
        if self._estimator is None:
            return None
        model, scores = self._estimator.model_, self._outputs(x)
        if not self.drift or self.class_weight is not None:
            scores = self._estimator._weigh(model, scores, model.learner.totals)
        return model.targets.classes[scores.argmax()]

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class so far."""
        if self._estimator is None:
            return {}
        probabilities = self._estimator.predict_proba(already_read(self._row(x)))[0].tolist()
        return dict(zip(self._estimator.model_.targets.classes, probabilities, strict=True))

    def _known_targets(self, y: Any) -> np.ndarray | None:
        labels = self._estimator.model_.targets
        if y.__hash__ is None or (position := labels.position.get(y)) is None:
            return None
        targets = np.zeros((1, len(labels.classes)))
        targets[0, position] = 1
        return targets


class Regressor(_Adapter, base.Regressor):
    """`longhold.Regressor`, one dictionary at a time. It has the same settings, less `encoder`."""

    _kind = estimators.Regressor

    def predict_one(self, x: Features, **kwargs: Any) -> float:
        """0 until something has been learned."""
        if self._estimator is None:
            return 0.0
        return self._outputs(x).item() + self._estimator.model_.targets.origin.item()

    def _known_targets(self, y: Any) -> np.ndarray | None:
        if not (isinstance(y, float | int) and abs(y) <= MAX_MAGNITUDE):
            return None
        return np.array([[y - self._estimator.model_.targets.origin.item()]])
