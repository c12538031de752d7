"""Least-squares estimates of the classes' probabilities, from the drift mode and the networks."""

import numpy as np
from scipy.special import softmax

from longhold.estimators.parts import AnyReadout
from longhold.estimators.scores import AsProbabilities
from longhold.readouts.drift.confidence import temperature

NOISE_FLOOR = 0.08


def weigh(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Multiplying a score that is mere noise would hand most rows to a heavy class."""
    lightest = np.min(weights, axis=-1, keepdims=True, initial=np.inf, where=weights > 0)
    weighed = scores + (weights / lightest - 1) * np.maximum(scores - NOISE_FLOOR, 0)
    return weighed * (_mass(scores) / _mass(weighed))


def probabilities(readout: AnyReadout, outputs: slice, counts: np.ndarray) -> AsProbabilities:
    noise, n_classes = readout.noise()[outputs].sum(), int(np.count_nonzero(counts))
    return lambda scores, code: softmax(
        scores / temperature(noise, n_classes, readout.leverage(code))[:, None], axis=1
    )


def _mass(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0).sum(axis=1, keepdims=True) + 1e-3
