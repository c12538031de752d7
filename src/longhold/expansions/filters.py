"""Filters: the expansion for images.

Each filter's response is divided by the local contrast, thresholded on both signs, averaged over
a grid of overlapping windows, and square-rooted. Nothing depends on data, so there is no
calibration.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longhold.codes import GRAIN, Code
from longhold.compiling import kernel
from longhold.expansions import filter_bank, resizing
from longhold.threads import for_each_slice

_PATCH = filter_bank.SIDE
_POSITIONS = resizing.SIDE - _PATCH + 1  # of a patch, along each side
_POOL = 4  # responses are first summed over squares of this side
_POOLS = _POSITIONS // _POOL
_GRID = 3
_WINDOW_WIDTH = 0.55  # in cells of the grid
_THRESHOLD = 1.1
_BANK_LEVELS = 256  # whole numbers make BLAS exact, whichever way it orders its sums
_GAIN = 4.0
_PIXELS_PER_TASK = 1 << 16
_VARIANCE_FLOOR = filter_bank.CONTRAST_FLOOR * resizing.WHITE**2


@dataclass(frozen=True)
class Filters:
    """Encodes images as (height, width, channels). Grey ones count as equal in every channel."""

    bank: np.ndarray  # (channels, patch * patch, filters) float32, whole numbers
    windows: np.ndarray  # (grid * grid, pools * pools) float32

    n_cells = 0

    @classmethod
    def draw(cls, n_channels: int, *, size: int, rng: np.random.Generator) -> "Filters":
        n_filters = max(1, size // (2 * _GRID**2))
        bank = np.rint(_BANK_LEVELS * filter_bank.draw_bank(n_filters, n_channels, rng))
        bank = np.moveaxis(bank, 2, 0).reshape(n_channels, -1, n_filters)

        pool_centres = (np.arange(_POOLS) + 0.5) * _GRID / _POOLS
        offsets = pool_centres - (np.arange(_GRID)[:, None] + 0.5)
        window = np.exp(-((offsets / _WINDOW_WIDTH) ** 2) / 2)
        window /= window.sum(axis=1, keepdims=True) * _POOL
        return cls(
            np.ascontiguousarray(bank, np.float32), np.kron(window, window).astype(np.float32)
        )

    @property
    def width(self) -> int:
        n_channels, _, n_filters = self.bank.shape
        return 2 * n_filters * len(self.windows) + 2 + n_channels

    @property
    def ridge(self) -> float:
        return 10.0

    def encode(self, images: np.ndarray | Sequence[np.ndarray]) -> Code:
        """`images` is one array, or a sequence of images whose sizes may differ."""
        dense = np.empty((len(images), self.width), np.float32)

        def encode_part(part: slice) -> None:
            batch = images[part]
            if len({(image.shape, image.dtype) for image in batch}) == 1:
                self._encode_alike(np.asarray(batch), dense[part])
            else:
                for image, terms in zip(batch, dense[part], strict=True):
                    self._encode_alike(image[None], terms[None])

        largest = max(image.shape[0] * image.shape[1] for image in images)
        step = max(1, _PIXELS_PER_TASK // max(largest, resizing.SIDE**2))
        for_each_slice(encode_part, len(images), step)
        return Code.of_dense(dense)

    def _encode_alike(self, images: np.ndarray, dense: np.ndarray) -> None:
        pixels, exposure = resizing.standardise(images)
        n_channels, _, n_filters = self.bank.shape
        is_grey = images.shape[3] == 1
        bank = self.bank.sum(axis=0) if is_grey else self.bank.reshape(-1, n_filters)
        _respond(pixels, bank, self.windows, dense)
        exposure = np.rint(exposure * _GAIN * GRAIN + 1e-4) / GRAIN
        dense[:, -2 - n_channels : -n_channels] = exposure[:, :2]
        dense[:, -n_channels:] = exposure[:, 2:]


@kernel
def _respond(images: np.ndarray, bank: np.ndarray, windows: np.ndarray, dense: np.ndarray) -> None:
    n_taps, n_filters = bank.shape
    patches = np.empty((n_taps, _POOL * _POSITIONS), np.float32)
    gains = np.empty(_POOL * _POSITIONS, np.float32)
    responses = np.empty((_POOL * _POSITIONS, n_filters), np.float32)
    pooled = np.empty((_POOLS * _POOLS, 2 * n_filters), np.float32)
    windowed = np.empty((len(windows), 2 * n_filters), np.float32)
    for index in range(len(images)):
        for band in range(_POOLS):  # one row of pools at a time, to stay in cache
            _cut_patches(images[index], band * _POOL, patches)
            _contrast_gains(patches, gains)
            np.dot(patches.T, bank, responses)
            _pool(responses, gains, pooled[band * _POOLS : (band + 1) * _POOLS])
        np.dot(windows, pooled, windowed)
        means = windowed.ravel()
        for term in range(len(means)):
            dense[index, term] = np.rint(np.float32(_GAIN * GRAIN) * np.sqrt(means[term])) / GRAIN


@kernel
def _cut_patches(image: np.ndarray, top: int, patches: np.ndarray) -> None:
    """Fill `patches` (taps, positions) for the `_POOL` rows of positions from `top` down."""
    for tap in range(len(patches)):
        channel, down, right = tap // _PATCH**2, tap // _PATCH % _PATCH, tap % _PATCH
        for y in range(_POOL):
            source = image[channel, top + y + down, right:]
            for x in range(_POSITIONS):
                patches[tap, y * _POSITIONS + x] = source[x]


@kernel
def _contrast_gains(patches: np.ndarray, gains: np.ndarray) -> None:
    """One over each patch's standard deviation, in the units of the bank."""
    sums, squares = np.zeros_like(gains), np.zeros_like(gains)
    for tap in range(len(patches)):
        for position in range(len(gains)):
            sums[position] += patches[tap, position]
            squares[position] += patches[tap, position] ** 2
    for position in range(len(gains)):
        variance = squares[position] / len(patches) - (sums[position] / len(patches)) ** 2
        gains[position] = 1 / (_BANK_LEVELS * math.sqrt(variance + _VARIANCE_FLOOR))


@kernel
def _pool(responses: np.ndarray, gains: np.ndarray, pooled: np.ndarray) -> None:
    """Sum what passes the threshold in each square: positive responses, then negative ones."""
    n_filters = responses.shape[1]
    threshold = np.float32(_THRESHOLD)
    for pool in range(len(pooled)):
        above, below = pooled[pool, :n_filters], pooled[pool, n_filters:]
        for column in range(n_filters):
            above[column] = below[column] = 0
        for y in range(_POOL):
            first = np.uint64(y * _POSITIONS + pool * _POOL)
            for column in range(n_filters):
                for x in range(_POOL):
                    position = first + np.uint64(x)
                    response = responses[position, column] * gains[position]
                    above[column] += max(response, threshold) - threshold
                    below[column] -= min(response, -threshold) + threshold
