"""How large the recent errors were, and how sure a prediction of a class may be."""

from typing import Any

import numpy as np

from longhold.compiling import inlined
from longhold.readouts.drift.state import (
    DISCOUNT,
    LOG_CORRECTION,
    RECENT_WEIGHT,
    ROWS,
    AdaptiveState,
)

UNSEEN_LEVERAGE = 2.0  # of a row whose cells are all new
_TEMPERATURE = 0.85  # of the softmax, in standard deviations of the outputs' noise
_LEAST_VARIANCE = 1e-4
_SLOWEST_CORRECTION = 0.005  # the rate at which the temperature follows the accuracy
_MOST_CORRECTION = 1.5  # of its logarithm


@inlined
def temperature(total_noise: float, n_classes: int, leverage: Any) -> Any:
    """For the softmax of least-squares outputs."""
    variance = max(total_noise / max(n_classes - 1, 1), _LEAST_VARIANCE)
    return _TEMPERATURE * np.sqrt(variance * (1 + leverage))


@inlined
def noise_per_error(state: AdaptiveState) -> float:
    """What turns `squared_errors` into variances."""
    return np.exp(2 * state.tallies[LOG_CORRECTION]) / state.tallies[RECENT_WEIGHT]


@inlined
def track_confidence(
    state: AdaptiveState, leverage: float, target: np.ndarray, predicted: np.ndarray
) -> None:
    """Raise the temperature after a mistake and lower it after a success, each by its surprise."""
    best, n_seen, total = 0, 0, 0.0
    for output, squared_error in enumerate(state.squared_errors):
        best = output if predicted[output] > predicted[best] else best
        n_seen, total = n_seen + (squared_error > 0), total + squared_error
    if n_seen < 2:
        return
    sharpness, odds = 1 / temperature(total * noise_per_error(state), n_seen, leverage), 0.0
    for output, squared_error in enumerate(state.squared_errors):
        if squared_error > 0:
            odds += np.exp(np.float32(sharpness * (predicted[output] - predicted[best])))
    rate = max(8 / (state.tallies[ROWS] + 50), _SLOWEST_CORRECTION)
    correction = state.tallies[LOG_CORRECTION] + rate * (1 / max(odds, 1) - target[best])
    state.tallies[LOG_CORRECTION] = min(max(correction, -_MOST_CORRECTION), _MOST_CORRECTION)


@inlined
def track_noise(
    state: AdaptiveState, leverage: float, target: np.ndarray, predicted: np.ndarray, weight: float
) -> None:
    for output in range(len(target)):
        error = weight * (target[output] - predicted[output]) ** 2 / (1 + leverage)
        state.squared_errors[output] = DISCOUNT * state.squared_errors[output] + error
    state.tallies[RECENT_WEIGHT] = DISCOUNT * state.tallies[RECENT_WEIGHT] + weight
