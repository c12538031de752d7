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
PROCESS_NOISE = np.array([0, 0.001, 0.03, 1], np.float32)  # relative to an entry's prior variance
MEASUREMENT_NOISE = 0.5  # relative to the prior variance of the cells together
DENSE_VARIANCE = 1.0  # likewise, of the dense terms together
INTERCEPT_VARIANCE = 0.1
DISCOUNT = 0.995  # of past errors, per row
MIXING_RIDGE = 0.02  # relative to the best filter's error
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
        sizes.array(self.tallies, np.float64, 3)


_ROWS, _RECENT_WEIGHT, _DENSE_POWER = range(3)


@record
@dataclass
class AdaptiveReadout:
    """Follows a world in which the right answer changes. The order of the rows matters."""

    state: AdaptiveState

    @classmethod
    def empty(cls, width: int, n_cells: int, n_outputs: int) -> "AdaptiveReadout":
        state = AdaptiveState(
            coefficients=np.zeros((width + 1, n_outputs, N_FILTERS), np.float32),
            variances=np.ones((width + 1, N_FILTERS), np.float32),
            error_products=np.zeros((N_FILTERS, N_FILTERS)),
            mixture=np.full(N_FILTERS, 1 / N_FILTERS),
            squared_errors=np.zeros(n_outputs),
            dense_mean=np.zeros(width - n_cells, np.float32),
            tallies=np.zeros(3),
        )
        return cls(state)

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
        _run(self.state, code.cells, code.dense, targets, weights, predictions)
        return predictions

    def predict(self, code: Code) -> np.ndarray:
        state = self.state
        centred = Code(code.cells, code.dense - state.dense_mean, code.n_cells)
        coefficients = state.coefficients.reshape(len(state.coefficients), -1)
        outputs = centred @ coefficients[:-1] + coefficients[-1]
        return (outputs.reshape(-1, N_FILTERS) @ state.mixture).reshape(len(code), -1)

    def noise(self) -> np.ndarray:
        """Each output's recent squared error, less the part that its leverage explains."""
        return self.state.squared_errors / self.state.tallies[_RECENT_WEIGHT]

    def leverage(self, code: Code) -> np.ndarray:
        """How little the long-term memory has seen of each row's cells."""
        unseen = self.state.variances[code.cells, 0].sum(axis=1) / max(code.cells.shape[1], 1)
        return unseen / MEASUREMENT_NOISE


@kernel
def _run(
    state: AdaptiveState,
    cells: np.ndarray,
    dense: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    predictions: np.ndarray,
) -> None:
    n_blocks, n_terms, n_outputs = cells.shape[1], dense.shape[1], targets.shape[1]
    n_active = n_blocks + n_terms + 1
    # The row's active entries: their places, values, prior variances and shares of process noise.
    places = np.empty(n_active, np.uint32)
    values, priors, activity = np.empty((3, n_active), np.float32)
    for entry in range(n_active):
        places[entry] = len(state.variances) - n_active + entry
        values[entry] = activity[entry] = 1
        priors[entry] = 1 / n_blocks if entry < n_blocks else INTERCEPT_VARIANCE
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
            _track_noise(state, places[:n_blocks], targets[row], predictions[row], weights[row])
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
    drift, innovation = load(PROCESS_NOISE, 0), splat(MEASUREMENT_NOISE / weight)
    for entry, place in enumerate(places):
        variance = load(variances, place) + drift * activity[entry]
        store(variances, place, variance)
        innovation = innovation + variance * (priors[entry] * values[entry] * values[entry])

    precision = splat(1) / innovation
    for entry, place in enumerate(places):
        variance = load(variances, place)
        gain = variance * precision * (priors[entry] * values[entry])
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
        priors[term] = DENSE_VARIANCE * unit
        activity[term] = min(1.0, len(centred) * unit * centred[term] ** 2)


@kernel
def _track_noise(
    state: AdaptiveState,
    cells: np.ndarray,
    target: np.ndarray,
    predicted: np.ndarray,
    weight: float,
) -> None:
    unseen = 0.0
    for cell in cells:
        unseen += state.variances[cell, 0]
    leverage = unseen / max(len(cells), 1) / MEASUREMENT_NOISE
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
