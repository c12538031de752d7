"""The exact mode's scores, which are roughly log odds.

For probabilities, the odds between two classes are tempered by their own distance, and not by the
usual one. The constants were fitted so that confidence matched accuracy on some fifty tables and
sets of images.
"""

import numpy as np
from scipy.special import softmax

from longhold.estimators.scores import AsProbabilities
from longhold.readouts import ExactReadout

_WEIGHT_GAIN = 1.5  # the scores are surer than the probabilities
_TEMPERING = 0.46
_RIDGE_POWER = 0.22  # the more of the residual is the ridge's, the less the errors say of new rows


def weigh(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return scores + _WEIGHT_GAIN * np.log(np.where(weights > 0, weights, 1))


def probabilities(readout: ExactReadout, outputs: slice, counts: np.ndarray) -> AsProbabilities:
    noise, penalty = map(np.sum, readout.residuals())
    due_to_ridge = penalty / max(noise, penalty, np.finfo(float).tiny)
    tempering, discriminant = _TEMPERING * due_to_ridge**_RIDGE_POWER, readout.discriminant()
    totals = readout.sums.totals
    usual = discriminant.temperature(totals)

    def tempered(scores: np.ndarray, code: object) -> np.ndarray:
        distances = discriminant.squared_distances(scores.argmax(axis=1), totals)
        behind = (scores - scores.max(axis=1, keepdims=True)) * usual
        return softmax(behind / np.sqrt(1 + tempering * distances), axis=1)

    return tempered
