"""Linear discriminant analysis of the code, from the least-squares outputs of one-hot targets.

The classes' pooled covariance is the Gram matrix less a term of rank `classes`, so by Woodbury's
identity its discriminants need only the outputs and a small matrix:

    P                   = inverse(diag(counts) - cross.T @ coefficients)
    log likelihood of k = n * ((outputs @ P)[k] - P[k, k] / 2 + 1 / (2 * counts[k]))

Unlike the outputs, these do not shrink a class for lying between others. They take the classes for
Gaussian, and the further apart those are the less that holds. So a *score* divides them by a
temperature of about the usual distance between two classes, and then adds a prior.
"""

import numpy as np
from scipy.linalg import inv

from longhold.readouts.sums import Sums

PSEUDO_ROWS = 1.0  # of each class, with no code; they make room for a class that has no rows yet
USUAL_TEMPERING = 0.35


class Discriminant:
    """Outputs and totals end with the constant's, which is the sum of the others.

    With `few_rows` or fewer in a class, least squares fits the learned rows better than new ones. A
    new row's outputs then fall short of its class's mean, and the nearest mean is too often a weak
    class's. So they are stretched first, by a factor that fades as rows arrive.
    """

    def __init__(self, sums: Sums, coefficients: np.ndarray, few_rows: int = 0) -> None:
        self._few_rows = few_rows
        residual = np.diag(sums.totals[:-1] + PSEUDO_ROWS)
        residual -= sums.cross[:, :-1].T @ coefficients[:, :-1]
        self._precision = inv(residual, overwrite_a=True, check_finite=False)

    def scores(self, outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        precision = self._precision
        return self._scores(
            outputs[:, :-1] @ precision, totals[:-1] @ precision, precision.diagonal(), totals
        )

    def temperature(self, totals: np.ndarray) -> np.ndarray:
        return _temperature(totals[:-1] @ self._precision, self._precision.diagonal(), totals)

    def squared_distances(self, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """From the mean code of each of `classes` to every class's, in standard deviations."""
        own = self._precision.diagonal() - 1 / (totals[:-1] + PSEUDO_ROWS)
        return totals[-1] * np.maximum(own[classes, None] + own - 2 * self._precision[classes], 0)

    def misfit(self, outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """The squared distance to the nearest class's target. A learned row's is up to 1 or so."""
        products = outputs[:, :-1] @ self._precision
        to_each = (self._precision.diagonal() - 2 * products)[:, totals[:-1] > 0]
        nearest = np.einsum("ij,ij->i", products, outputs[:, :-1]) + to_each.min(axis=1)
        return np.maximum(nearest, 0) * totals[-1] / to_each.shape[1]

    def add(self, surprises: np.ndarray) -> np.ndarray:
        """Each row's surprise adds its square to the inverse of `P`. Returns the gain of each."""
        spread = surprises[:, :-1] @ self._precision
        innovation = np.eye(len(spread)) + spread @ surprises[:, :-1].T
        if len(spread) == 1:  # the common case, in which LAPACK would be all overhead
            gains = spread / np.sqrt(innovation)
        else:
            gains = np.linalg.solve(np.linalg.cholesky(innovation), spread)
        self._precision -= np.dot(gains.T, gains)
        return gains

    def score_then_add(
        self, outputs: np.ndarray, totals: np.ndarray, surprises: np.ndarray
    ) -> np.ndarray:
        """Each row's scores from just before it was added. `totals` has a row for each."""
        both = np.stack([outputs[:, :-1], totals[:, :-1]])
        products, diagonal = both @ self._precision, self._precision.diagonal().copy()
        gains = self.add(surprises)
        products -= np.tril(both @ gains.T, -1) @ gains
        diagonals = diagonal - np.square(gains).cumsum(axis=0) + np.square(gains)
        return self._scores(products[0], products[1], diagonals, totals)

    def _scores(
        self,
        times_outputs: np.ndarray,
        times_counts: np.ndarray,
        diagonal: np.ndarray,
        totals: np.ndarray,
    ) -> np.ndarray:
        counts, n_rows = totals[..., :-1], totals[..., -1:]
        shares = counts / np.maximum(n_rows, np.finfo(float).tiny)
        own = n_rows * (diagonal - 1 / (counts + PSEUDO_ROWS))
        with_mean = times_counts - counts / (counts + PSEUDO_ROWS)
        to_mean = own - 2 * with_mean + np.vecdot(shares, with_mean)[..., None]  # squared distances
        temperature = _temperature(times_counts, diagonal, totals)
        # A tempered prior would favour a noisy minority, and a whole one would miss a new class.
        priors = np.log(counts + PSEUDO_ROWS) * (1 + 1 / temperature) / 2
        offsets = (_newness(counts, shares) * to_mean - own) / (2 * temperature) + priors
        return times_outputs * (n_rows / temperature) + offsets / self._stretch(totals)

    def _stretch(self, totals: np.ndarray) -> np.ndarray | float:
        if not self._few_rows:
            return 1.0
        few = self._few_rows * np.count_nonzero(totals[..., :-1], axis=-1, keepdims=True).clip(1)
        return 1 + few / np.maximum(totals[..., -1:], few)


def _newness(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """How far to widen a class whose few rows fit it much better than its next ones will.

    It peaks at about 15 rows: fewer may be typing mistakes, and many need no help. It fades for a
    class that is not small beside both a typical class and the whole.
    """
    small = np.clip(0.1 * np.vecdot(shares, shares)[..., None], 1e-9, 0.015)
    return counts / (counts + 5) / (1 + (counts / 35) ** 2) / (1 + (shares / small) ** 2)


def _temperature(times_counts: np.ndarray, diagonal: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """From the mean of `squared_distances` over all pairs of rows of different classes."""
    counts, n_rows = totals[..., :-1], totals[..., -1:]
    n_others = n_rows - counts
    halves = n_rows * diagonal - times_counts - n_others / (counts + PSEUDO_ROWS)
    n_pairs = np.vecdot(counts, n_others)[..., None]
    mean = 2 * n_rows * np.vecdot(counts, halves)[..., None] / (n_pairs + PSEUDO_ROWS)
    return np.sqrt(1 + USUAL_TEMPERING * np.maximum(mean, 0))
