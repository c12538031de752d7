"""Where each column's values lie, measured so that outliers and sentinels do not count."""

from typing import NamedTuple

import numpy as np

from longhold.records import Sizes, record
from longhold.threads import slices

N_KNOTS = 64
BOUNDS = (0, 0.02, 0.98, 1)  # the shares of the rows that lie below each
_ROWS_TO_CORRELATE = 256
_VALUES_AT_ONCE = 1 << 16
_OUTLYING_GAP = 10  # in spreads
_NORMAL_10_TO_90 = 2.56  # standard deviations between these two percentiles


@record
class Scales(NamedTuple):
    """Robust statistics of each column. One that was constant or empty has a spread of 0."""

    centre: np.ndarray  # (columns,)
    spread: np.ndarray  # (columns,) comparable to a standard deviation
    knots: np.ndarray  # (columns, N_KNOTS) ascending values that span the column
    ranks: np.ndarray  # (columns, N_KNOTS) the share of the rows below each knot
    bounds: np.ndarray  # (columns, BOUNDS) quantiles, outliers and sentinels included

    @classmethod
    def measure(cls, sample: np.ndarray, weights: np.ndarray) -> "Scales":
        parts = slices(sample.shape[1], _VALUES_AT_ONCE // len(sample) + 1)
        return cls.joined(*(_measure(*_tally(sample.T[part], weights)) for part in parts))

    @classmethod
    def joined(cls, *parts: "Scales") -> "Scales":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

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


def _tally(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's distinct values in order, the weight of each, and how many there are.

    The last value is repeated, without weight, to fill the column's row. An empty column has a 0.
    """
    columns = np.array(columns, np.float64, order="C")
    is_missing = np.isnan(columns)
    largest = np.nan_to_num(np.fmax.reduce(columns, axis=1, keepdims=True))
    np.copyto(columns, largest, where=is_missing)
    row_starts = np.arange(len(columns))[:, None] * len(weights)
    order = columns.argsort(axis=1) + row_starts
    ascending = columns.take(order)
    places = (np.diff(ascending, prepend=ascending[:, :1]) > 0).cumsum(axis=1)

    which, distinct = np.empty(columns.size, np.int64), largest.repeat(len(weights), axis=1)
    which[order] = places + row_starts
    distinct.put(places + row_starts, ascending)
    mass = np.bincount(which, (weights * ~is_missing).ravel(), columns.size)
    return distinct, mass.reshape(columns.shape), places[:, -1:] + 1


def _measure(distinct: np.ndarray, mass: np.ndarray, count: np.ndarray) -> Scales:
    each = np.arange(len(distinct))[:, None]
    mass[:, :1][count == 1] = 1
    below = mass.cumsum(axis=1)
    bounds = distinct[each, _search(below, below[:, -1:] * BOUNDS)]

    # Each value counts once here, so a sentinel or an idle reading cannot take over by repeating.
    trim = np.where(count < 4, 0, -(-count // 10))
    spread = (distinct[each, count - 1 - trim] - distinct[each, trim]) / _NORMAL_10_TO_90

    # The bulk is the run of values around the middle one that no outlying gap interrupts.
    run = (np.diff(distinct, prepend=distinct[:, :1]) > _OUTLYING_GAP * spread).cumsum(axis=1)
    in_bulk = (run == run[each, count // 2]) & (np.arange(distinct.shape[1]) < count)
    first, n_in_bulk = in_bulk.argmax(axis=1)[:, None], in_bulk.sum(axis=1, keepdims=True)
    below = (mass := mass * in_bulk).cumsum(axis=1)
    ranks = (below - mass / 2) / below[:, -1:]

    chosen = first + np.minimum(np.arange(N_KNOTS), n_in_bulk - 1)
    if (has_more := n_in_bulk[:, 0] > N_KNOTS).any():
        low, high = ranks[each, chosen[:, :1]], ranks[each, first + n_in_bulk - 1]
        evenly = np.linspace(low[has_more, 0], high[has_more, 0], N_KNOTS, axis=1)
        chosen[has_more] = _search(ranks[has_more], evenly)
    centre = np.array([np.interp(0.5, *curve) for curve in zip(ranks, distinct, strict=True)])
    return Scales(centre, spread[:, 0], distinct[each, chosen], ranks[each, chosen], bounds)


def _search(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.array(
        [row.searchsorted(values) for row, values in zip(ascending, wanted, strict=True)]
    )
