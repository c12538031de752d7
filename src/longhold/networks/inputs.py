"""From the rows that a layout reads to a network's inputs, which end with a constant."""

import math
from dataclasses import dataclass, replace

import numpy as np

from longhold.compiling import kernel
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.images import ImageBatch
from longhold.estimators.sample import Sample
from longhold.expansions.coordinates import CYCLES, cycles_of
from longhold.expansions.resizing import SIDE, WHITE, standardise
from longhold.expansions.scales import Scales
from longhold.hashing import scramble
from longhold.records import Sizes, record
from longhold.sequences import Sequences
from longhold.threads import slices

_MOST_AT_FULL_SIZE = 128  # inputs; more are made smaller, or each step would overshoot
_SIZE = 2.0  # of an input; were the constant 1 as large, its weights would be the first to forget
_KNEE = 8.0  # in spreads: where a far value stops growing
_SIGNS_PER_CATEGORY = 16
_SIGN_SIZE = 0.35
_LARGEST_RAW = 1e12
_PIXEL_SPREAD = 0.3 * WHITE
_PIXELS_PER_TASK = 1 << 22


@record
@dataclass(frozen=True, eq=False)
class TableInputs:
    """Each column becomes a standardised number, and some become more.

    A category becomes signs given by a hash. A date adds a sine and a cosine for each of its
    cycles. A number that was ever missing in the calibration adds a flag, and counts as typical.
    """

    centre: np.ndarray  # (columns,)
    gain: np.ndarray  # (columns,) 0 for a category
    categories: np.ndarray  # these three hold positions of columns
    dates: np.ndarray
    gappy: np.ndarray
    bounds: np.ndarray  # as in `Scales`

    n_cells = 0

    @classmethod
    def calibrated(cls, columns: Columns, sample: Sample | None) -> "TableInputs":
        rows, weights = Sample.or_blank(sample, len(columns.kinds))
        is_category = columns.are(Kind.CATEGORY)
        numbers = np.where(is_category, np.nan, rows)
        scales = Scales.measure(numbers, weights)
        centre, spread = scales.for_standardising(numbers, weights)
        is_gappy = np.isnan(rows).any(axis=0) & ~is_category
        categories, dates, gappy = map(
            np.flatnonzero, (is_category, columns.are(Kind.DATE), is_gappy)
        )
        return cls(centre, ~is_category / spread, categories, dates, gappy, scales.bounds)

    @property
    def width(self) -> int:
        n_more = _SIGNS_PER_CATEGORY * len(self.categories) + 2 * len(CYCLES) * len(self.dates)
        return len(self.centre) + n_more + len(self.gappy) + 1

    def check_sizes(self, sizes: Sizes) -> None:
        for each in self.centre, self.gain, *self.bounds.T:
            sizes.array(each, np.float64, "columns")
        for positions in self.categories, self.dates, self.gappy:
            sizes.indices(positions, len(self.centre), len(positions))

    def encode(self, rows: np.ndarray | Sequences) -> Sequences:
        sequences = rows if isinstance(rows, Sequences) else Sequences.of(rows)
        table, n_columns = sequences.steps, len(self.centre)
        height = _height(n_columns + len(self.categories) + len(CYCLES) * len(self.dates))
        inputs = np.empty((len(table), self.width), np.float32)
        _standardise(_as_floats(table), self.centre, self.gain, height, inputs)
        if self.width > n_columns + 1:
            angles = 2 * np.pi * cycles_of(table[:, self.dates]) / np.tile(CYCLES, len(self.dates))
            signs = _signs(_as_floats(table[:, self.categories]))
            more = [signs, np.sin(angles), np.cos(angles), np.isnan(table[:, self.gappy])]
            inputs[:, n_columns:-1] = height * np.nan_to_num(np.hstack(more))
        inputs[:, -1] = 1
        return replace(sequences, steps=inputs)


@record
@dataclass(frozen=True)
class RawInputs:
    """Numbers as they are, with 0 for a missing one."""

    n_columns: int

    n_cells = 0

    @property
    def width(self) -> int:
        return self.n_columns + 1

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(columns=self.n_columns)

    def encode(self, rows: np.ndarray | Sequences) -> Sequences:
        sequences = rows if isinstance(rows, Sequences) else Sequences.of(rows)
        inputs = np.ones((len(sequences.steps), self.width), np.float32)
        _copy_bounded(_as_floats(sequences.steps), inputs)
        return replace(sequences, steps=inputs)


@record
@dataclass(frozen=True)
class ImageInputs:
    """The pixels at the default model's size and contrast, less each image's mean."""

    n_channels: int

    n_cells = 0

    @property
    def width(self) -> int:
        return self.n_channels * SIDE**2 + 1

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(channels=self.n_channels)

    def encode(self, images: ImageBatch) -> Sequences:
        inputs = np.full((len(images), self.width), 1, np.float32)
        step = 1 if isinstance(images, list) else _PIXELS_PER_TASK // images[0].size + 1
        for part in slices(len(images), step):
            pixels, _ = standardise(np.asarray(images[part]))
            pixels -= pixels.mean(axis=(1, 2, 3), keepdims=True)
            pixels *= _height(self.width) / _PIXEL_SPREAD
            copies = self.n_channels // pixels.shape[1]  # of a grey image's one channel
            inputs[part, :-1] = np.tile(pixels.reshape(len(pixels), -1), copies)
        return Sequences.of(inputs)


Inputs = TableInputs | RawInputs | ImageInputs


def _height(n_inputs: int) -> float:
    return _SIZE * math.sqrt(min(_MOST_AT_FULL_SIZE / n_inputs, 1))


def _as_floats(table: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(table, np.float32 if table.dtype == np.float32 else np.float64)


@kernel
def _standardise(
    table: np.ndarray, centre: np.ndarray, gain: np.ndarray, height: float, inputs: np.ndarray
) -> None:
    bend, height32 = np.float32(_KNEE**-2), np.float32(height)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            z = np.float32(_bounded((table[row, column] - centre[column]) * gain[column]))
            inputs[row, column] = height32 * z / np.sqrt(np.float32(1) + bend * z * z)


@kernel
def _copy_bounded(table: np.ndarray, inputs: np.ndarray) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            inputs[row, column] = _bounded(table[row, column])


@kernel
def _bounded(x: float) -> float:
    return 0.0 if math.isnan(x) else min(max(x, -_LARGEST_RAW), _LARGEST_RAW)


@kernel
def _signs(hashes: np.ndarray) -> np.ndarray:
    signs = np.empty((len(hashes), hashes.shape[1] * _SIGNS_PER_CATEGORY), np.float32)
    for row in range(len(hashes)):
        for column in range(hashes.shape[1]):
            value = hashes[row, column]
            key = scramble(np.uint64(0 if math.isnan(value) else value + 1))
            for bit in range(_SIGNS_PER_CATEGORY):
                is_set = (key >> np.uint64(bit)) & np.uint64(1)
                signs[row, column * _SIGNS_PER_CATEGORY + bit] = (
                    _SIGN_SIZE if is_set else -_SIGN_SIZE
                )
    return signs
