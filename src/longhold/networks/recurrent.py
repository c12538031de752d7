"""Elman's network and the recurrent fixed expansion layer network, for sequences."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from longhold.estimators.calibration import Calibration
from longhold.estimators.frames import is_data_frame
from longhold.estimators.labels import Labels
from longhold.estimators.learner import Learner
from longhold.estimators.model import Model, Targets
from longhold.estimators.quantities import Quantities
from longhold.estimators.weights import read_weights
from longhold.expansions.layers import FixedLayer
from longhold.networks.architectures import Expanded, Perceptron
from longhold.networks.base import NetworkEstimator, settings
from longhold.networks.sequence_tables import join
from longhold.networks.tasks import NetworkClassifier, NetworkRegressor
from longhold.records import record
from longhold.sequences import Sequences


@settings
class Recurrent(NetworkEstimator[Targets]):
    """Each row of `X` is a sequence, and its target belongs to its last step."""

    truncation: int = 16

    def step(self, x: Any, y: Any = None) -> Any:
        """Go on with the current sequence by one observation, and learn `y` there if it is given.

        `x` is a row of values, a dict, or a data frame of one row. Returns the prediction from
        before `y` was learned, or None if nothing has been learned yet.
        """
        X = [_as_one_row(x)]
        if len(X[0]) != 1:
            raise ValueError(f"step takes one observation, and x has {len(X[0])} rows")
        model = self._model_for(X)
        window = self._window_with(model, self._read(model.learner, X))
        if y is not None:
            predictions = self._learn(model, window, [y], None, predicts=True)
            prediction = None if predictions.mask.any() else predictions.data[0]
        elif model.learner.n_rows:
            outputs = model.learner.readout.predict(model.learner.expansion.encode(window))
            prediction = self._decide(model, outputs, model.learner.totals)[0]
        else:
            prediction = None
        self.model_, self._window = model, window
        return prediction

    def reset(self) -> Self:
        """End the current sequence, so that the next `step` starts another."""
        self.__dict__.pop("_window", None)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return super().fit(X, y, sample_weight).reset()

    def _window_with(self, model: Model[Targets], latest: Sequences) -> Sequences:
        """The steps that an error can go back through, and the context from before them."""
        if not hasattr(self, "_window"):
            return latest
        steps, contexts = np.concatenate([self._window.steps, latest.steps]), self._window.contexts
        if len(steps) > self.truncation:
            oldest = replace(Sequences.of(steps[:1]), contexts=contexts)
            readout: Any = model.learner.readout
            steps, contexts = (
                steps[1:],
                readout.trainee.encode(model.learner.expansion.encode(oldest)),
            )
        return replace(Sequences.of(steps, len(steps)), contexts=contexts)

    def _model_for(self, X: Any) -> Model[Any]:
        is_calibrated = hasattr(self, "model_") and self.model_.learner.held is None
        return super()._model_for(None if is_calibrated else join(X).table)

    def _read(self, learner: Learner, X: Any) -> Sequences:
        joined = join(X)
        with joined.naming_sequences():
            return Sequences.of(super()._read(learner, joined.table), joined.lengths)

    def _survey(self, calibration: Calibration, X: Any, sample_weight: Any) -> Sequences:
        joined = join(X)
        weights = read_weights(sample_weight, len(joined.lengths)).repeat(joined.lengths)
        with joined.naming_sequences():
            return Sequences.of(calibration.add(joined.table, weights), joined.lengths)


@settings
class RecurrentExpanded(Recurrent[Targets], Expanded[Targets]):
    # A context needs a rich code, and the trigger's keeps little of the hidden layer.
    expansion: str | FixedLayer = "feature-sign"
    gamma: float = 1.0


def _as_one_row(x: Any) -> Any:
    if is_data_frame(x):
        return x
    if hasattr(x, "items"):  # a dict or a pandas row: keep the names
        return pa.table(
            {str(name): pa.array([value], from_pandas=True) for name, value in x.items()}
        )
    has_text = np.asarray(x).dtype.kind in "SU"
    return np.array(x, object if has_text else None, ndmin=2)


@record
@settings
class ElmanClassifier(Recurrent[Labels], Perceptron[Labels], NetworkClassifier):
    """A perceptron that also reads its last hidden values (Elman, 1990; Coop, 2013, §2.2).

    `X` is a list of sequences of any lengths, each a table of (steps, columns), or an array of
    (sequences, steps, columns). `y` has a label for each sequence.

    Parameters
    ----------
    truncation : int
        The most steps that an error goes back through. Elman's own rule is 1.
    remedy, hidden, step_size, initial_range, output_bias, scale, passes, class_weight, random_state
        As in `MLPClassifier`.

    Examples
    --------
    >>> X = [[1, 0, 0], [0, 1], [0, 0, 0, 1], [1, 0]]
    >>> model = ElmanClassifier().fit(X, ["early", "late", "late", "early"])
    >>> str([model.step(x) for x in (1, 0, 0)][-1])
    'early'
    """


@record
@settings
class ElmanRegressor(Recurrent[Quantities], Perceptron[Quantities], NetworkRegressor):
    """`ElmanClassifier` for quantities. `y` may have several columns."""


@record
@settings
class RecurrentFELClassifier(RecurrentExpanded[Labels], NetworkClassifier):
    """Elman's network with a fixed layer, whose code is its context (Coop, 2013, §3.4).

    The output reads that code too. The input and `truncation` are as in `ElmanClassifier`, and
    the other settings as in `FELClassifier`.
    """


@record
@settings
class RecurrentFELRegressor(RecurrentExpanded[Quantities], NetworkRegressor):
    """`RecurrentFELClassifier` for quantities. `y` may have several columns."""
