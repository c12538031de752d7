"""The adaptive readout: diagonal Kalman filters from long-term to short-term memory.

Each filter assumes that the right answer drifts at its own rate. Their outputs are mixed by the
weights that would have done best lately.
"""

from dataclasses import dataclass

import numpy as np

from longhold.codes import Code
from longhold.readouts.drift import confidence, filtering
from longhold.readouts.drift.state import N_FILTERS, AdaptiveState
from longhold.records import record

_MISFIT_WEIGHT = 2.0


@record
@dataclass
class AdaptiveReadout:
    """Follows a world in which the right answer changes. The order of the rows matters."""

    state: AdaptiveState
    has_classes: bool = False  # then it learns how sure it should be

    @classmethod
    def empty(
        cls, width: int, n_cells: int, n_outputs: int, has_classes: bool = False
    ) -> "AdaptiveReadout":
        return cls(AdaptiveState.empty(width, n_cells, n_outputs), has_classes)

    def insert_outputs(self, positions: np.ndarray) -> None:
        """Add outputs whose target has been 0 so far, as `np.insert` places them."""
        self.state = self.state.with_outputs(positions)

    def learn(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        self.prequential(code, targets, weights)

    def prequential(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Learn the rows, and return what was predicted just before each."""
        predictions = np.zeros(targets.shape)
        filtering.run(
            self.state, code.cells, code.dense, targets, weights, self.has_classes, predictions
        )
        return predictions

    def predict(self, code: Code) -> np.ndarray:
        state = self.state
        centred = Code(code.cells, code.dense - state.dense_mean, code.n_cells)
        coefficients = state.coefficients.reshape(len(state.coefficients), -1)
        outputs = centred @ coefficients[:-1] + coefficients[-1]
        mixed = (outputs.reshape(-1, N_FILTERS) @ state.mixture).reshape(len(code), -1)
        return mixed.take(state.slots, axis=1)

    def noise(self) -> np.ndarray:
        """Each output's recent squared error, less the part that its leverage explains.

        For classes it is corrected so that the confidence of recent predictions was their accuracy.
        """
        return self.state.squared_errors * confidence.noise_per_error(self.state)

    def leverage(self, code: Code) -> np.ndarray:
        """How little the long-term memory has seen of each row's cells."""
        unseen = self.state.variances[code.cells, 0].sum(axis=1) / max(code.cells.shape[1], 1)
        return confidence.UNSEEN_LEVERAGE * unseen

    def strangeness(self, code: Code) -> np.ndarray:
        """A dense code has no cells to be new, but a new class's outputs fit no class."""
        if not self.has_classes:
            return self.leverage(code)
        outputs = self.predict(code)
        misfit = np.square(outputs).sum(axis=1) - 2 * outputs.max(axis=1) + 1
        return self.leverage(code) + _MISFIT_WEIGHT * misfit
