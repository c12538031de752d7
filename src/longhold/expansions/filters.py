"""Filters: the expansion for images.

Each filter's response is divided by the local contrast, thresholded on both signs, averaged over
a grid of overlapping windows, and square-rooted. Nothing depends on data, so there is no
calibration.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longhold.codes import GRAIN, Code
from longhold.compiling import kernel
from longhold.expansions import filter_bank, resizing
from longhold.records import Sizes, record
from longhold.threads import for_each_slice

_PATCH = filter_bank.SIDE
_POSITIONS = resizing.SIDE - _PATCH + 1  # of a patch, along each side
_POOL = 4  # responses are first summed over squares of this side
_POOLS = _POSITIONS // _POOL
_PER_POOL = _POOL**2
_FOOTPRINT = _POOL + _PATCH - 1  # the side of the pixels that a pool sees
_GRID = 3
_WINDOW_WIDTH = 0.55  # in cells of the grid
_THRESHOLD = 1.1
_BANK_LEVELS = 256  # whole numbers make BLAS exact, whichever way it orders its sums
_GAIN = 4.0
_PIXELS_PER_TASK = 1 << 16
_VARIANCE_FLOOR = filter_bank.CONTRAST_FLOOR * resizing.WHITE**2


@record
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
        return 2 * n_filters * len(self.windows) + 3 + n_channels

    @property
    def ridge(self) -> float:
        return 20.0

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.bank, np.float32, "channels", _PATCH**2, "filters")
        sizes.array(self.windows, np.float32, _GRID**2, _POOLS**2)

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
        dense[:, -3 - n_channels] = _GAIN  # an intercept, for images with nothing else in them
        dense[:, -2 - n_channels : -n_channels] = exposure[:, :2]
        dense[:, -n_channels:] = exposure[:, 2:]


@kernel
def _respond(images: np.ndarray, bank: np.ndarray, windows: np.ndarray, dense: np.ndarray) -> None:
    n_taps, n_filters = bank.shape
    patches = np.empty((_POOLS * _PER_POOL, n_taps), np.float32)
    responses = np.empty((_POOLS * _PER_POOL, n_filters), np.float32)
    gains = np.empty(_POOLS * _PER_POOL, np.float32)
    pooled = np.empty((_POOLS * _POOLS, 2 * n_filters), np.float32)
    windowed = np.empty((len(windows), 2 * n_filters), np.float32)
    lively = np.empty(_POOLS, np.int64)
    for index, image in enumerate(images):
        pooled.fill(0)
        for band in range(_POOLS):  # one row of pools at a time, to stay in cache
            count = 0
            for column in range(_POOLS):
                if not _is_blank(image, band * _POOL, column * _POOL):
                    _cut_patches(image, band * _POOL, column * _POOL, patches[count * _PER_POOL :])
                    lively[count] = band * _POOLS + column
                    count += 1
            if count:
                np.dot(patches[: count * _PER_POOL], bank, responses[: count * _PER_POOL])
            _contrast_gains(patches[: count * _PER_POOL], gains)
            for slot in range(count):
                first = slot * _PER_POOL
                _pool(responses[first:], gains[first:], pooled[lively[slot]])
        np.dot(windows, pooled, windowed)
        for term, mean in enumerate(windowed.ravel()):
            dense[index, term] = np.rint(np.float32(_GAIN * GRAIN) * np.sqrt(mean)) / GRAIN


@kernel
def _is_blank(image: np.ndarray, top: int, left: int) -> bool:
    """Whether a pool sees one shade of grey, to which no filter responds."""
    for channel in range(len(image)):
        for y in range(top, top + _FOOTPRINT):
            for x in range(left, left + _FOOTPRINT):
                if image[channel, y, x] != image[0, top, left]:
                    return False
    return True


@kernel
def _cut_patches(image: np.ndarray, top: int, left: int, patches: np.ndarray) -> None:
    """Fill the first rows of `patches` with those of one pool."""
    for position in range(_PER_POOL):
        y, x = np.uint32(top + position // _POOL), np.uint32(left + position % _POOL)
        for channel in range(len(image)):
            for down in range(_PATCH):
                tap = np.uint32((channel * _PATCH + down) * _PATCH)
                for right in range(_PATCH):
                    patches[position, tap + right] = image[channel, y + down, x + right]


@kernel
def _contrast_gains(patches: np.ndarray, gains: np.ndarray) -> None:
    """One over each patch's standard deviation, in the units of the bank."""
    share = 1 / patches.shape[1]
    for position in range(len(patches)):
        total = squares = np.float32(0)
        for tap in range(patches.shape[1]):
            total += patches[position, tap]
            squares += patches[position, tap] * patches[position, tap]
        gains[position] = squares * share - (total * share) ** 2 + _VARIANCE_FLOOR
    for position in range(len(patches)):
        gains[position] = np.float32(1 / _BANK_LEVELS) / np.sqrt(gains[position])


@kernel
def _pool(responses: np.ndarray, gains: np.ndarray, pooled: np.ndarray) -> None:
    """Add up what passes the threshold in one pool: positive responses, then negative ones."""
    n_filters, threshold = responses.shape[1], np.float32(_THRESHOLD)
    above, below = pooled[:n_filters], pooled[n_filters:]
    for first in range(0, _PER_POOL, _POOL):
        for column in range(n_filters):
            positive, negative = above[column], below[column]
            for step in range(_POOL):
                position = np.uint32(first + step)
                response = responses[position, column] * gains[position]
                positive += max(response - threshold, np.float32(0))
                negative += max(-response - threshold, np.float32(0))
            above[column], below[column] = positive, negative
