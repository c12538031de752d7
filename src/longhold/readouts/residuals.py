"""How well an exact readout fits its rows, from the sums alone."""

from typing import NamedTuple

import numpy as np

from longhold.readouts.sums import Sums


class Residuals(NamedTuple):
    noise: np.ndarray  # each output's noise variance, as the marginal likelihood estimates it
    penalty: np.ndarray  # the part of that which is the ridge's, and not the errors'

    @classmethod
    def of(cls, sums: Sums, coefficients: np.ndarray, ridge: float) -> "Residuals":
        count = sums.totals[-1]
        mean = sums.totals / count
        own = sums.squares - np.einsum("ij,ij->j", sums.cross, coefficients)
        with_constant = sums.totals - sums.cross[:, -1] @ coefficients
        residual = own - 2 * mean * with_constant + mean**2 * own[-1]
        centred = coefficients[:, :-1] - coefficients[:, -1:] * mean[:-1]
        penalty = ridge * np.einsum("ij,ij->j", centred, centred)
        return cls(np.maximum(residual[:-1], 0) / count, penalty / count)
