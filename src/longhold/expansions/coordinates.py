"""Where a table's values fall on the axes that tiles cut, and the dense terms beside them.

A number's coordinate is its rank, from 0 to 1, so cuts fall where the data is. Past the
calibrated range there are no ranks, and the coordinate goes on in one of several ways, its
*reach*. Each suits later data of another kind, and every block of tiles uses one.

A category or a missing value lands far away at a place given by a hash, so each cut puts it on a
side of its own choosing and no vocabulary is stored.
"""

import math

import numpy as np

from longhold.codes import GRAIN
from longhold.compiling import inlined, kernel
from longhold.expansions.scales import Scales
from longhold.hashing import scramble

# How many ranges a coordinate stays linear for, and its gain on the logarithmic scale after that.
REACHES = (
    (0.0, 0.0),  # stays put, so a far value stays on its side
    (0.0, 0.5),  # data that is wider than the first rows, even by powers of ten
    (24.0, 0.25),  # data at an offset
    (500.0, 0.25),  # data at a large offset
    (0.0, 2.0),  # data that varies by a good part of its distance
    (0.0, 24.0),  # data that varies by a few percent of its distance
)
N_RAMPS = 4  # above and below the centre, then far above and far below the range
CYCLES = np.array([24.0, 7.0, 365.2425])  # hour of day, day of week, day of year

SPREADS_PER_RANGE = 4.0
RAMP_LIMIT = 4.0  # in spreads, after squashing
RAMP_GAIN = 4.0
TAIL_GAIN = 8.0
TAIL_LIMIT = 255.0
_CATEGORY_NORM = 5.0
_TINY = np.finfo(float).tiny
FINEST_STEP = 1e-6  # the least change that counts in a column that was constant


def cycles_of(seconds: np.ndarray) -> np.ndarray:
    """(rows, dates) seconds since 1970 -> (rows, 3 * dates) places in each of `CYCLES`."""
    days = np.floor(seconds / 86_400)
    counts = np.stack([seconds / 3_600, days + 3, days], axis=-1)  # 1970 began on a Thursday
    return (counts % CYCLES).reshape(len(seconds), -1)


@kernel
def place(
    values: np.ndarray,
    scales: Scales,
    is_category: np.ndarray,
    term_starts: np.ndarray,
    terms: np.ndarray,
) -> np.ndarray:
    """Return the coordinates (reaches, columns, rows), and fill the dense terms (rows, terms)."""
    coordinates = np.empty((len(REACHES), values.shape[1], len(values)))
    own, below = np.empty(len(values)), np.empty(len(values), np.uint64)
    terms.fill(0)
    for column in range(values.shape[1]):
        first = term_starts[column]
        n_terms = term_starts[column + 1] - first
        sign_size = _to_grain(_CATEGORY_NORM / math.sqrt(n_terms))
        centre, spread = scales.centre[column], scales.spread[column]
        knots, ranks = scales.knots[column], scales.ranks[column]
        for row in range(len(values)):
            own[row] = values[row, column]
        _find_knots(own, knots, below)
        for row, value in enumerate(own):
            if is_category[column] or math.isnan(value):
                token = np.uint64(0 if math.isnan(value) else value + 1)
                key = scramble(token + (np.uint64(column) << np.uint64(40)))
                for level in range(len(REACHES)):
                    coordinates[level, column, row] = key >> np.uint64(44)
                for term in range(n_terms if is_category[column] else 0):
                    is_set = (key >> np.uint64(term)) & np.uint64(1)
                    terms[row, first + term] = sign_size if is_set else -sign_size
                continue

            if spread == 0:
                distance = _log_distance(value, centre)
                near, far = _clip(distance, 1.0), distance
                for level, (_, gain) in enumerate(REACHES):
                    coordinates[level, column, row] = near / 3 + gain * distance
            else:
                inside = min(max(value, knots[0]), knots[-1])
                rank = _interpolate(inside, knots, ranks, below[row])
                beyond = (value - inside) / spread / SPREADS_PER_RANGE
                for level, (extent, gain) in enumerate(REACHES):
                    linear = _clip(beyond, extent)
                    coordinates[level, column, row] = rank + linear + _soften(beyond - linear, gain)
                near = _soften((value - centre) / spread, 2.0)
                far = _soften(beyond - _clip(beyond, 1.0), 4.0) / 4

            # A column with a single term gets the sum of its ramps.
            ramp = _to_grain(RAMP_GAIN * _clip(near, RAMP_LIMIT))
            tail = _to_grain(_clip(TAIL_GAIN * far, TAIL_LIMIT))
            terms[row, first + min(0 if ramp > 0 else 1, n_terms - 1)] += ramp
            terms[row, first + min(2 if tail > 0 else 3, n_terms - 1)] += tail
    return coordinates


@inlined
def _clip(x: float, limit: float) -> float:
    return min(max(x, -limit), limit)


@inlined
def _soften(x: float, knee: float) -> float:
    """Linear up to about `knee` and logarithmic after; 0 if `knee` is."""
    if x == 0 or knee == 0:
        return 0.0
    size = min(abs(x) / knee, 1e100)
    return math.copysign(knee * math.log(size + math.sqrt(size * size + 1)), x)


@inlined
def _log_distance(value: float, constant: float) -> float:
    """A scale-free distance for a column whose scale is unknown.

    Later values may vary around the constant (an idle sensor) or around 0 (the constant was a
    sentinel), so this is steep at both.
    """
    from_constant = _soften(value - constant, FINEST_STEP)
    from_zero = _soften(value, FINEST_STEP) - _soften(constant, FINEST_STEP)
    return (from_constant + from_zero) / (2 * FINEST_STEP)


@inlined
def _find_knots(values: np.ndarray, knots: np.ndarray, below: np.ndarray) -> None:
    """The last knot that is at most each value. Searching for all at once leaves no branches."""
    for row in range(len(values)):
        below[row] = 0
    step = np.uint64(len(knots) // 2)  # their number is a power of two
    while step:
        for row in range(len(values)):
            below[row] += step * np.uint64(knots[below[row] + step] <= values[row])
        step >>= np.uint64(1)


@inlined
def _interpolate(x: float, knots: np.ndarray, heights: np.ndarray, below: int) -> float:
    """`np.interp` for one `x` within the knots."""
    above = min(below + np.uint64(1), np.uint64(len(knots) - 1))
    share = (x - knots[below]) / max(knots[above] - knots[below], _TINY)
    return heights[below] + share * (heights[above] - heights[below])


@inlined
def _to_grain(x: float) -> float:
    return np.rint(x * GRAIN) / GRAIN
