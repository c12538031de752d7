"""The adaptive readout: diagonal Kalman filters from long-term to short-term memory.

Each filter assumes that the right answer drifts at its own rate. Their outputs are mixed by the
weights that would have done best lately.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longhold.codes import Code
from longhold.compiling import kernel
from longhold.lanes import access
from longhold.records import Sizes, record

N_FILTERS = 4
load, store, splat = access(N_FILTERS)  # the filters run side by side in one register

# The filters suit, in turn: noisy labels, fine boundaries, slow drift and fast drift.
PROCESS_NOISE = np.array([0, 0.0003, 0.02, 1], np.float32)  # relative to an entry's prior variance
MEASUREMENT_NOISE = np.array([2, 0.03, 0.5, 0.2], np.float32)  # relative to all the cells' prior
COARSE_PRIOR = np.array([1, 0.15, 1, 12], np.float32)  # of a coarse block, relative to a fine one
COARSE_SHARE = 0.25  # of the blocks, which come first
DENSE_VARIANCE = 0.5  # of the dense terms together, relative to the cells together
INTERCEPT_VARIANCE = 0.1
DISCOUNT = 0.995  # of past errors, per row
MIXING_RIDGE = 0.02  # relative to the best filter's error
UNSEEN_LEVERAGE = 2.0  # of a row whose cells are all new
TEMPERATURE = 0.85  # of the softmax for classes, in standard deviations of the outputs' noise
LEAST_VARIANCE = 1e-4
SLOWEST_CORRECTION = 0.005  # the rate at which that temperature follows the accuracy
MOST_CORRECTION = 1.5  # of its logarithm
_MISFIT_WEIGHT = 2.0
SLOWEST_RATE = 0.001  # at which the dense terms' mean and power follow the data


@record
class AdaptiveState(NamedTuple):
    """All that the filters know. The last entry along `width + 1` is an intercept."""

    coefficients: np.ndarray  # (width + 1, outputs, filters) float32
    variances: np.ndarray  # (width + 1, filters) float32, relative to the prior
    error_products: np.ndarray  # (filters, filters) discounted sums
    mixture: np.ndarray  # (filters,) adds up to 1
    squared_errors: np.ndarray  # (outputs,) of the mixture: discounted sums
    dense_mean: np.ndarray  # (terms,) float32
    tallies: np.ndarray  # see the indices below

    def check_sizes(self, sizes: Sizes) -> None:
        width = len(self.variances) - 1
        sizes.agree(width=width, cells=width - len(self.dense_mean))
        sizes.array(self.coefficients, np.float32, width + 1, "outputs", N_FILTERS)
        sizes.array(self.variances, np.float32, width + 1, N_FILTERS)
        sizes.array(self.error_products, np.float64, N_FILTERS, N_FILTERS)
        sizes.array(self.mixture, np.float64, N_FILTERS)
        sizes.array(self.squared_errors, np.float64, "outputs")
        sizes.array(self.dense_mean, np.float32, "dense terms")
        sizes.array(self.tallies, np.float64, 4)


_ROWS, _RECENT_WEIGHT, _DENSE_POWER, _LOG_CORRECTION = range(4)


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
        state = AdaptiveState(
            coefficients=np.zeros((width + 1, n_outputs, N_FILTERS), np.float32),
            variances=np.ones((width + 1, N_FILTERS), np.float32),
            error_products=np.zeros((N_FILTERS, N_FILTERS)),
            mixture=np.full(N_FILTERS, 1 / N_FILTERS),
            squared_errors=np.zeros(n_outputs),
            dense_mean=np.zeros(width - n_cells, np.float32),
            tallies=np.zeros(4),
        )
        return cls(state, has_classes)

    def insert_outputs(self, positions: np.ndarray) -> None:
        """Add outputs whose target has been 0 so far, as `np.insert` places them."""
        state = self.state
        self.state = state._replace(
            coefficients=np.ascontiguousarray(np.insert(state.coefficients, positions, 0, axis=1)),
            squared_errors=np.insert(state.squared_errors, positions, 0),
        )

    def learn(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        self.prequential(code, targets, weights)

    def prequential(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Learn the rows, and return what was predicted just before each."""
        predictions = np.zeros(targets.shape)
        _run(self.state, code.cells, code.dense, targets, weights, self.has_classes, predictions)
        return predictions

    def predict(self, code: Code) -> np.ndarray:
        state = self.state
        centred = Code(code.cells, code.dense - state.dense_mean, code.n_cells)
        coefficients = state.coefficients.reshape(len(state.coefficients), -1)
        outputs = centred @ coefficients[:-1] + coefficients[-1]
        return (outputs.reshape(-1, N_FILTERS) @ state.mixture).reshape(len(code), -1)

    def noise(self) -> np.ndarray:
        """Each output's recent squared error, less the part that its leverage explains.

        For classes it is corrected so that the confidence of recent predictions was their accuracy.
        """
        tallies = self.state.tallies
        return (
            self.state.squared_errors
            / tallies[_RECENT_WEIGHT]
            * np.exp(2 * tallies[_LOG_CORRECTION])
        )

    def leverage(self, code: Code) -> np.ndarray:
        """How little the long-term memory has seen of each row's cells."""
        unseen = self.state.variances[code.cells, 0].sum(axis=1) / max(code.cells.shape[1], 1)
        return UNSEEN_LEVERAGE * unseen

    def strangeness(self, code: Code) -> np.ndarray:
        """A dense code has no cells to be new, but a new class's outputs fit no class."""
        if not self.has_classes:
            return self.leverage(code)
        outputs = self.predict(code)
        misfit = np.square(outputs).sum(axis=1) - 2 * outputs.max(axis=1) + 1
        return self.leverage(code) + _MISFIT_WEIGHT * misfit


@kernel
def _run(
    state: AdaptiveState,
    cells: np.ndarray,
    dense: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    has_classes: bool,
    predictions: np.ndarray,
) -> None:
    n_blocks, n_terms, n_outputs = cells.shape[1], dense.shape[1], targets.shape[1]
    n_active = n_blocks + n_terms + 1
    # The row's active entries: their places, values, prior variances and shares of process noise.
    places = np.empty(n_active, np.uint32)
    values, activity = np.empty((2, n_active), np.float32)
    priors, n_coarse = np.empty((n_active, N_FILTERS), np.float32), int(COARSE_SHARE * n_blocks)
    for entry in range(n_active):
        places[entry] = len(state.variances) - n_active + entry
        values[entry] = activity[entry] = 1
        for f in range(N_FILTERS):
            prior = COARSE_PRIOR[f] if entry < n_coarse else 1
            total = n_blocks + n_coarse * (COARSE_PRIOR[f] - 1)
            priors[entry, f] = prior / total if entry < n_blocks else INTERCEPT_VARIANCE
    terms = slice(n_blocks, n_active - 1)
    errors = np.empty((n_outputs, N_FILTERS), np.float32)

    for row in range(len(targets)):
        for block in range(n_blocks):
            places[block] = cells[row, block]
        for term in range(n_terms):
            values[n_blocks + term] = dense[row, term] - state.dense_mean[term]
        _respond(state.coefficients, places, values, errors)
        for output in range(n_outputs):
            for f in range(N_FILTERS):
                predictions[row, output] += state.mixture[f] * errors[output, f]
                errors[output, f] = targets[row, output] - errors[output, f]
        if weights[row] > 0:
            _remix(state, errors, weights[row])
            leverage = _leverage(state, places[:n_blocks])
            if has_classes and state.tallies[_ROWS]:
                _track_confidence(state, leverage, targets[row], predictions[row])
            _track_noise(state, leverage, targets[row], predictions[row], weights[row])
            _track_dense(state, values[terms], priors[terms], activity[terms])
            _condition(state, places, values, priors, activity, errors, weights[row])


@kernel
def _respond(
    coefficients: np.ndarray, places: np.ndarray, values: np.ndarray, outputs: np.ndarray
) -> None:
    n_outputs = len(outputs)
    for output in range(n_outputs):
        total = splat(0)
        for entry in range(len(places)):
            total = total + load(coefficients, places[entry] * n_outputs + output) * values[entry]
        store(outputs, output, total)


@kernel
def _condition(
    state: AdaptiveState,
    places: np.ndarray,
    values: np.ndarray,
    priors: np.ndarray,
    activity: np.ndarray,
    errors: np.ndarray,
    weight: float,
) -> None:
    """The Kalman step of every filter. Only active entries drift, so idle ones cannot wind up."""
    variances, coefficients, n_outputs = state.variances, state.coefficients, len(errors)
    drift, innovation = load(PROCESS_NOISE, 0), load(MEASUREMENT_NOISE, 0) / weight
    for entry, place in enumerate(places):
        variance = load(variances, place) + drift * activity[entry]
        store(variances, place, variance)
        innovation = innovation + variance * load(priors, entry) * (values[entry] * values[entry])

    precision = splat(1) / innovation
    for entry, place in enumerate(places):
        variance = load(variances, place)
        gain = variance * precision * load(priors, entry) * values[entry]
        store(variances, place, variance - variance * gain * values[entry])
        for output in range(n_outputs):
            index = place * n_outputs + output
            store(coefficients, index, load(coefficients, index) + gain * load(errors, output))


@kernel
def _track_dense(
    state: AdaptiveState, centred: np.ndarray, priors: np.ndarray, activity: np.ndarray
) -> None:
    """Follow the dense terms' mean and power, and scale their prior so that units cannot matter."""
    tallies = state.tallies
    tallies[_ROWS] += 1
    rate = max(1 / tallies[_ROWS], SLOWEST_RATE)
    power = 0.0
    for term in range(len(centred)):
        state.dense_mean[term] += rate * centred[term]
        if tallies[_ROWS] == 1:
            centred[term] = 0  # the first row is the mean
        power += centred[term] ** 2
    tallies[_DENSE_POWER] += rate * (power - tallies[_DENSE_POWER])
    unit = 1 / max(tallies[_DENSE_POWER], 1.0)
    for term in range(len(centred)):
        store(priors, term, splat(DENSE_VARIANCE * unit))
        activity[term] = min(1.0, len(centred) * unit * centred[term] ** 2)


@kernel
def _leverage(state: AdaptiveState, cells: np.ndarray) -> float:
    unseen = 0.0
    for cell in cells:
        unseen += state.variances[cell, 0]
    return UNSEEN_LEVERAGE * unseen / max(len(cells), 1)


@kernel
def _track_confidence(
    state: AdaptiveState, leverage: float, target: np.ndarray, predicted: np.ndarray
) -> None:
    """Raise the temperature after a mistake and lower it after a success, each by its surprise."""
    tallies, best = state.tallies, predicted.argmax()
    n_seen = np.count_nonzero(state.squared_errors)
    if n_seen < 2:
        return
    variance = state.squared_errors.sum() / tallies[_RECENT_WEIGHT] / (n_seen - 1)
    variance = max(variance * np.exp(2 * tallies[_LOG_CORRECTION]), LEAST_VARIANCE)
    sharpness, odds = 1 / (TEMPERATURE * np.sqrt(variance * (1 + leverage))), 0.0
    for output in range(len(predicted)):
        if state.squared_errors[output] > 0:
            odds += np.exp(np.float32(sharpness * (predicted[output] - predicted[best])))
    rate = max(8 / (tallies[_ROWS] + 50), SLOWEST_CORRECTION)
    correction = tallies[_LOG_CORRECTION] + rate * (1 / max(odds, 1) - target[best])
    tallies[_LOG_CORRECTION] = min(max(correction, -MOST_CORRECTION), MOST_CORRECTION)


@kernel
def _track_noise(
    state: AdaptiveState, leverage: float, target: np.ndarray, predicted: np.ndarray, weight: float
) -> None:
    for output in range(len(target)):
        error = weight * (target[output] - predicted[output]) ** 2 / (1 + leverage)
        state.squared_errors[output] = DISCOUNT * state.squared_errors[output] + error
    state.tallies[_RECENT_WEIGHT] = DISCOUNT * state.tallies[_RECENT_WEIGHT] + weight


@kernel
def _remix(state: AdaptiveState, errors: np.ndarray, weight: float) -> None:
    """Find the mixture with the least recent squared error: `inverse(products) @ 1`, rescaled."""
    products, mixture = state.error_products, state.mixture
    least, most = np.inf, 0.0
    for f in range(N_FILTERS):
        for g in range(N_FILTERS):
            products[f, g] *= DISCOUNT
            for output in range(len(errors)):
                products[f, g] += weight * errors[output, f] * errors[output, g]
        least, most = min(least, products[f, f]), max(most, products[f, f])
    if most < 1e-200:
        return

    system = products.copy()
    for f in range(N_FILTERS):
        system[f, f] += MIXING_RIDGE * least + 1e-9 * most
        mixture[f] = 1
    for f in range(N_FILTERS):  # Gauss-Jordan; the system is positive definite
        for g in range(N_FILTERS):
            if g != f:
                ratio = system[g, f] / system[f, f]
                mixture[g] -= ratio * mixture[f]
                for h in range(N_FILTERS):
                    system[g, h] -= ratio * system[f, h]
    total = 0.0
    for f in range(N_FILTERS):
        mixture[f] /= system[f, f]
        total += mixture[f]
    for f in range(N_FILTERS):
        mixture[f] /= total
