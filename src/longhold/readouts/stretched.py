"""The exact readout for embeddings.

With few rows in each class, least squares fits the learned rows better than new ones. A new row's
outputs then fall short of its class's mean, and the nearest mean is too often a weak class's. So
they are stretched first, by a factor that fades as rows arrive.
"""

import numpy as np

from longhold.readouts.discriminant import Discriminant
from longhold.readouts.exact import ExactReadout

_FEW_ROWS = 50  # in a class, on average


class StretchedReadout(ExactReadout):
    def discriminant(self) -> Discriminant:
        cache = self._cache
        with cache.lock:
            coefficients = self._coefficients()
            cache.discriminant = cache.discriminant or _Stretched(self.sums, coefficients)
            return cache.discriminant


class _Stretched(Discriminant):
    def scores(self, outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        stretch = _stretch(totals)
        return super().scores(stretch * outputs, totals) / stretch

    def score_then_add(
        self, outputs: np.ndarray, totals: np.ndarray, surprises: np.ndarray
    ) -> np.ndarray:
        stretch = _stretch(totals)
        return super().score_then_add(stretch * outputs, totals, surprises) / stretch


def _stretch(totals: np.ndarray) -> np.ndarray:
    few = _FEW_ROWS * np.count_nonzero(totals[..., :-1], axis=-1, keepdims=True).clip(1)
    return 1 + few / np.maximum(totals[..., -1:], few)
