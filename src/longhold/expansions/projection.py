"""Projection: the expansion for embeddings and other wide tables of numbers."""

from dataclasses import dataclass

import numpy as np

from longhold.codes import GRAIN, Code
from longhold.expansions.scales import BOUNDS, Scales
from longhold.records import Sizes, record
from longhold.threads import for_each_slice

LEVELS_PER_SPREAD = 32
MAX_LEVEL = 511  # times the limit on columns, this stays exact in float32
THRESHOLD = 0.7  # in standard deviations of a row's responses: about a quarter pass
_GAIN = 2.0
_FEW_COLUMNS = 64
_MOST_DOUBT = 10
_ROWS_PER_TASK = 256


@record
@dataclass(frozen=True)
class Projection:
    """Random sums of the columns, of which the largest are kept, by their margin.

    The first `n_linear` terms are not thresholded, since much of what embeddings hold is linear.
    They are the columns themselves if those fit in a quarter of the code.
    """

    centre: np.ndarray  # (columns,)
    spread: np.ndarray  # (columns,)
    directions: np.ndarray  # (columns, width) float32, each 1, 0 or -1
    gains: np.ndarray  # (width,) float32
    n_linear: int
    bounds: np.ndarray  # (columns, BOUNDS) where the calibration lay
    ridge: float

    n_cells = 0

    @classmethod
    def calibrated(
        cls, sample: np.ndarray, weights: np.ndarray, *, size: int, rng: np.random.Generator
    ) -> "Projection":
        scales = Scales.measure(sample, weights)
        centre, spread = scales.for_standardising(sample, weights)
        n_columns = sample.shape[1]
        n_linear = min(n_columns, size // 4)
        directions = 2 * rng.integers(2, size=(n_columns, size), dtype=np.int8) - 1
        if n_linear == n_columns:
            directions[:, :n_linear] = np.eye(n_linear)
        gains = np.where(np.arange(size) < n_linear, np.sqrt(size / 2 / n_linear), _GAIN)
        gains /= LEVELS_PER_SPREAD * np.sqrt(np.count_nonzero(directions, axis=0))
        doubt = min(
            max(scales.n_independent(sample) / _FEW_COLUMNS, 1), _MOST_DOUBT
        )  # as for tiles
        return cls(
            centre,
            spread,
            directions.astype(np.float32),
            gains.astype(np.float32),
            n_linear,
            scales.bounds,
            ridge=size / 4 * doubt,
        )

    @property
    def width(self) -> int:
        return len(self.gains)

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.centre, np.float64, "columns")
        sizes.array(self.spread, np.float64, "columns")
        sizes.array(self.directions, np.float32, "columns", "width")
        sizes.array(self.gains, np.float32, "width")
        sizes.array(self.bounds, np.float64, "columns", len(BOUNDS))

    def encode(self, rows: np.ndarray) -> Code:
        dense = np.empty((len(rows), self.width), np.float32)

        def encode_part(part: slice) -> None:
            levels = self._to_levels(rows[part])
            deviation = np.sqrt(np.square(levels, dtype=np.float64).sum(axis=1, keepdims=True))
            terms = np.matmul(levels, self.directions, out=dense[part])
            margins = terms[:, self.n_linear :]
            margins -= (THRESHOLD * deviation).astype(np.float32)
            np.maximum(margins, 0, out=margins)
            terms *= self.gains * GRAIN
            np.rint(terms, out=terms)
            terms /= GRAIN

        for_each_slice(encode_part, len(rows), step=_ROWS_PER_TASK)
        return Code.of_dense(dense)

    def _to_levels(self, rows: np.ndarray) -> np.ndarray:
        """Whole numbers, so that BLAS gives a row the same sums in a batch of any size."""
        standard = np.nan_to_num((rows - self.centre) / self.spread, copy=False)
        levels = np.rint(2 * LEVELS_PER_SPREAD * np.arcsinh(standard / 2))
        return np.clip(levels, -MAX_LEVEL, MAX_LEVEL).astype(np.float32)
