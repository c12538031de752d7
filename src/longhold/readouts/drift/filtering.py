"""Four diagonal Kalman filters, which run side by side in one register."""

from typing import NamedTuple

import numpy as np

from longhold.compiling import inlined, kernel
from longhold.lanes import access
from longhold.readouts.drift.confidence import UNSEEN_LEVERAGE, track_confidence, track_noise
from longhold.readouts.drift.mixing import remix
from longhold.readouts.drift.state import DENSE_POWER, N_FILTERS, ROWS, AdaptiveState

load, store, splat = access(N_FILTERS)
load_four, store_four, splat_four = access(4 * N_FILTERS, step=N_FILTERS)  # outputs

# The filters suit, in turn: noisy labels, fine boundaries, slow drift and fast drift.
PROCESS_NOISE = np.array([0, 0.0003, 0.02, 1], np.float32)  # relative to an entry's prior variance
MEASUREMENT_NOISE = np.array([2, 0.03, 0.5, 0.2], np.float32)  # relative to all the cells' prior
COARSE_PRIOR = np.array([1, 0.15, 1, 12], np.float32)  # of a coarse block, relative to a fine one
COARSE_SHARE = 0.25  # of the blocks, which come first
DENSE_VARIANCE = 0.5  # of the dense terms together, relative to the cells together
INTERCEPT_VARIANCE = 0.1
SLOWEST_RATE = 0.001  # at which the dense terms' mean and power follow the data


class _Entries(NamedTuple):
    """A row's active entries: its cells, its dense terms, and the intercept."""

    places: np.ndarray
    values: np.ndarray
    priors: np.ndarray  # (entries, filters) variances
    activity: np.ndarray  # shares of the process noise


@kernel
def run(
    state: AdaptiveState,
    cells: np.ndarray,
    dense: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    has_classes: bool,
    predictions: np.ndarray,
) -> None:
    """Predict each row, and then learn it."""
    n_blocks, n_terms, n_outputs = cells.shape[1], dense.shape[1], targets.shape[1]
    entries = _entries(n_blocks, n_terms, len(state.variances))
    errors, system = np.empty((n_outputs, N_FILTERS), np.float32), np.empty((N_FILTERS, N_FILTERS))
    for row in range(len(targets)):
        for block in range(n_blocks):
            entries.places[block] = cells[row, block]
        for term in range(n_terms):
            entries.values[np.uint64(n_blocks + term)] = dense[row, term] - state.dense_mean[term]
        _respond(state.coefficients, entries, errors)
        for output, slot in enumerate(state.slots):
            for f in range(N_FILTERS):
                predictions[row, output] += state.mixture[f] * errors[slot, f]
                errors[slot, f] = targets[row, output] - errors[slot, f]
        if weights[row] > 0:
            remix(state, errors, weights[row], system)
            leverage = _leverage(state, cells[row])
            if has_classes:
                track_confidence(state, leverage, targets[row], predictions[row])
            track_noise(state, leverage, targets[row], predictions[row], weights[row])
            _track_dense(state, entries, n_blocks)
            _condition(state, entries, errors, weights[row])


@kernel
def _entries(n_blocks: int, n_terms: int, n_places: int) -> _Entries:
    """With all that is the same for every row filled in."""
    n_entries, n_coarse = n_blocks + n_terms + 1, int(COARSE_SHARE * n_blocks)
    places, priors = np.empty(n_entries, np.uint32), np.empty((n_entries, N_FILTERS), np.float32)
    values, activity = np.empty(n_entries, np.float32), np.empty(n_entries, np.float32)
    fine = splat(1) / ((load(COARSE_PRIOR, 0) - 1) * n_coarse + n_blocks)
    for entry in range(n_entries):
        places[entry] = n_places - n_entries + entry
        values[entry] = activity[entry] = 1
        store(priors, entry, fine * load(COARSE_PRIOR, 0) if entry < n_coarse else fine)
    store(priors, n_entries - 1, splat(INTERCEPT_VARIANCE))
    return _Entries(places, values, priors, activity)


@inlined
def _respond(coefficients: np.ndarray, entries: _Entries, outputs: np.ndarray) -> None:
    """Two sums take turns, so that neither waits for the other."""
    n_outputs, n_slots, values = len(outputs), coefficients.shape[1], entries.values
    for output in range(0, n_outputs - 3, 4):
        wide, other_wide = splat_four(0), splat_four(0)
        for entry, place in enumerate(entries.places):
            terms = load_four(coefficients, place * n_slots + output) * values[entry]
            wide, other_wide = other_wide, wide + terms
        store_four(outputs, output, wide + other_wide)
    for output in range(n_outputs & ~3, n_outputs):
        total, other = splat(0), splat(0)
        for entry, place in enumerate(entries.places):
            total, other = (
                other,
                total + load(coefficients, place * n_slots + output) * values[entry],
            )
        store(outputs, output, total + other)


@inlined
def _condition(state: AdaptiveState, entries: _Entries, errors: np.ndarray, weight: float) -> None:
    """The Kalman step of every filter. Only active entries drift, so idle ones cannot wind up."""
    variances, coefficients, n_outputs = state.variances, state.coefficients, len(errors)
    places, values, priors, activity = entries
    drift, noise, other = load(PROCESS_NOISE, 0), load(MEASUREMENT_NOISE, 0) / weight, splat(0)
    for entry, place in enumerate(places):
        variance = load(variances, place) + drift * activity[entry]
        store(variances, place, variance)
        noise, other = (
            other,
            noise + variance * load(priors, entry) * (values[entry] * values[entry]),
        )

    precision = splat(1) / (noise + other)
    for entry, place in enumerate(places):
        variance, first = load(variances, place), place * coefficients.shape[1]
        gain = variance * precision * load(priors, entry) * values[entry]
        store(variances, place, variance - variance * gain * values[entry])
        for output in range(0, n_outputs - 3, 4):
            steps = splat_four(gain) * load_four(errors, output)
            store_four(
                coefficients, first + output, load_four(coefficients, first + output) + steps
            )
        for output in range(n_outputs & ~3, n_outputs):
            step = gain * load(errors, output)
            store(coefficients, first + output, load(coefficients, first + output) + step)


@inlined
def _track_dense(state: AdaptiveState, entries: _Entries, first: int) -> None:
    """Follow the dense terms' mean and power, and scale their prior so that units cannot matter."""
    tallies, centred = state.tallies, entries.values[first:-1]
    priors, activity = entries.priors[first:-1], entries.activity[first:-1]
    tallies[ROWS] += 1
    rate = max(1 / tallies[ROWS], SLOWEST_RATE)
    power = 0.0
    for term in range(len(centred)):
        state.dense_mean[term] += rate * centred[term]
        if tallies[ROWS] == 1:
            centred[term] = 0  # the first row is the mean
        power += centred[term] ** 2
    tallies[DENSE_POWER] += rate * (power - tallies[DENSE_POWER])
    unit = 1 / max(tallies[DENSE_POWER], 1.0)
    for term in range(len(centred)):
        store(priors, term, splat(DENSE_VARIANCE * unit))
        activity[term] = min(1.0, len(centred) * unit * centred[term] ** 2)


@inlined
def _leverage(state: AdaptiveState, cells: np.ndarray) -> float:
    unseen = 0.0
    for cell in cells:
        unseen += state.variances[cell, 0]
    return UNSEEN_LEVERAGE * unseen / max(len(cells), 1)
