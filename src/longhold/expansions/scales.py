"""Where each column's values lie, measured so that outliers and sentinels do not count."""

from dataclasses import dataclass

import numpy as np

from longhold.records import Sizes, record

N_KNOTS = 64
BOUNDS = (0, 0.02, 0.98, 1)  # the shares of the rows that lie below each
_ROWS_TO_CORRELATE = 256
_OUTLYING_GAP = 10  # in spreads
_NORMAL_10_TO_90 = 2.56  # standard deviations between these two percentiles


@record
@dataclass(frozen=True)
class Scales:
    """Robust statistics of each column. One that was constant or empty has a spread of 0."""

    centre: np.ndarray  # (columns,)
    spread: np.ndarray  # (columns,) comparable to a standard deviation
    knots: np.ndarray  # (columns, N_KNOTS) ascending values that span the column
    ranks: np.ndarray  # (columns, N_KNOTS) the share of the rows below each knot
    bounds: np.ndarray  # (columns, BOUNDS) quantiles, outliers and sentinels included

    @classmethod
    def measure(cls, sample: np.ndarray, weights: np.ndarray) -> "Scales":
        columns = [_measure_column(values, weights) for values in sample.T]
        return cls(*(np.array(statistic) for statistic in zip(*columns, strict=True)))

    def check_sizes(self, sizes: Sizes) -> None:
        for statistic in self.centre, self.spread:
            sizes.array(statistic, np.float64, "axes")
        for curve in self.knots, self.ranks:
            sizes.array(curve, np.float64, "axes", N_KNOTS)
        sizes.array(self.bounds, np.float64, "axes", len(BOUNDS))

    def for_standardising(
        self, sample: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean without outliers, and its spread, or a typical one if it has none."""
        varies = self.spread > 0
        typical = np.median(self.spread[varies]) if varies.any() else 1
        bulk = np.clip(sample, self.knots[:, 0], self.knots[:, -1])
        means = np.average(np.where(np.isnan(bulk), self.centre, bulk), axis=0, weights=weights)
        return means, np.where(varies, self.spread, typical)

    def n_independent(self, sample: np.ndarray) -> float:
        """How many uncorrelated columns would vary in as many ways as these do.

        It is `trace(C)² / trace(C²)` for their correlations `C`. Estimating that from pairs of
        different rows leaves out the correlations that chance gives a small sample.
        """
        bulk = np.clip(sample[:_ROWS_TO_CORRELATE], self.knots[:, 0], self.knots[:, -1])
        bulk = (np.where(np.isnan(bulk), self.centre, bulk) - self.centre)[:, self.spread > 0]
        bulk = bulk[:, np.ptp(bulk, axis=0) > 0]
        if bulk.size == 0:
            return 1.0
        bulk /= np.abs(bulk).max(axis=0)  # so that squares cannot underflow
        standard = (bulk - bulk.mean(axis=0)) / bulk.std(axis=0)
        n_rows, n_columns = standard.shape
        tall = standard if n_rows > n_columns else standard.T  # either Gram matrix has this norm
        squares = np.square(tall.T @ tall).sum() - np.square(np.square(standard).sum(axis=1)).sum()
        mean_square = squares / (n_rows * (n_rows - 1))
        return float(round(n_columns**2 / max(mean_square, n_columns)))


def _measure_column(
    values: np.ndarray, weights: np.ndarray
) -> tuple[float, float, np.ndarray, np.ndarray, np.ndarray]:
    present = ~np.isnan(values)
    distinct, which = np.unique(values[present], return_inverse=True)
    if len(distinct) < 2:
        only = distinct[0] if len(distinct) else 0.0
        return only, 0.0, np.full(N_KNOTS, only), np.full(N_KNOTS, 0.5), np.full(len(BOUNDS), only)

    mass = np.bincount(which, weights[present])
    below = mass.cumsum()
    bounds = distinct[below.searchsorted(np.multiply(BOUNDS, below[-1]))]

    spread = _spread_of(distinct)
    bulk = _bulk_of(distinct, spread)
    distinct, mass = distinct[bulk], mass[bulk]
    ranks = (mass.cumsum() - mass / 2) / mass.sum()
    if len(distinct) <= N_KNOTS:
        chosen = np.minimum(np.arange(N_KNOTS), len(distinct) - 1)
    else:
        chosen = ranks.searchsorted(np.linspace(ranks[0], ranks[-1], N_KNOTS))
    return float(np.interp(0.5, ranks, distinct)), spread, distinct[chosen], ranks[chosen], bounds


def _spread_of(distinct: np.ndarray) -> float:
    """Each value counts once, so a sentinel or an idle reading cannot take over by repeating."""
    trim = 0 if len(distinct) < 4 else -(-len(distinct) // 10)
    return float(distinct[-1 - trim] - distinct[trim]) / _NORMAL_10_TO_90


def _bulk_of(distinct: np.ndarray, spread: float) -> slice:
    """The run of values around the middle one that no outlying gap interrupts."""
    group = np.r_[0, (np.diff(distinct) > _OUTLYING_GAP * spread).cumsum()]
    return slice(*group.searchsorted(group[len(group) // 2] + np.arange(2)))
