"""Filters: the expansion for images. Nothing depends on data, so there is no calibration.

Two layers of fixed filters are averaged over overlapping windows, for the image and for its mirror
image. Most terms are sums of the two, so a photograph teaches its mirror image too. The rest are
differences, which tell b from d.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from longhold.codes import GRAIN, Code
from longhold.compiling import kernel
from longhold.expansions import filter_bank, resizing
from longhold.expansions.convolution import (
    BANK_LEVELS,
    PATCH,
    POOLS,
    SQUARES,
    Layers,
    Workspace,
    respond,
)
from longhold.records import Sizes, record
from longhold.threads import for_each_slice
from longhold.vectors import N_LANES, padded_zeros

GRIDS = (3, 2)  # of windows along each side, for each layer
GAINS = (2.8, 6.0)  # of each layer's terms
EXPOSURE_GAIN = 4.0
_SHARES = np.array([[0.37, 0.12], [0.35, 0.16]])  # of the code: (layers, sums and differences)
_MOST_MIXES = 160  # or the second layer's cost would grow with the square of the size
_WINDOW_WIDTH = 0.48  # in cells of the grid
_TERMS_PER_TASK = 1 << 17
_VALUES_PER_TASK = 1 << 21


@record
@dataclass(frozen=True)
class Filters:
    """Encodes images as (height, width, channels). Grey ones count as equal in every channel."""

    bank: np.ndarray  # (channels, patch * patch, filters) float32, whole numbers
    mixing: np.ndarray  # (2 * filters, mixes) float32
    second_bank: np.ndarray  # (4 * mixes, second filters) float32
    n_kept: np.ndarray  # (layers, 2) how many filters give sums, and how many give differences

    n_cells = 0

    @classmethod
    def draw(cls, n_channels: int, *, size: int, rng: np.random.Generator) -> "Filters":
        n_terms_each = np.array([[2 * GRIDS[0] ** 2], [GRIDS[1] ** 2]])
        n_kept = np.maximum(np.rint(size * _SHARES / n_terms_each), 1).astype(np.int64)
        n_first = _round_up(n_kept[0, 0], N_LANES)
        n_second = _round_up(n_kept[1, 0], N_LANES)
        n_mixes = min(n_first, _round_up(n_first * 3 // 4, 2 * N_LANES), _MOST_MIXES)

        bank = np.rint(BANK_LEVELS * filter_bank.draw_bank(n_first, n_channels, rng))
        bank = np.moveaxis(bank, 2, 0).reshape(n_channels, -1, n_first)
        mixing = rng.normal(size=(2 * n_first, n_mixes))
        mixing -= mixing.mean(axis=0)  # or every mix would mostly tell how busy a pool is
        second = rng.normal(size=(4 * n_mixes, n_second))
        mixing, second = (each / np.linalg.norm(each, axis=0) for each in (mixing, second))
        as_stored = partial(np.ascontiguousarray, dtype=np.float32)
        return cls(as_stored(bank), as_stored(mixing), as_stored(second), n_kept)

    @property
    def width(self) -> int:
        n_first, n_second = self.n_kept.sum(axis=1).tolist()
        return 2 * n_first * GRIDS[0] ** 2 + n_second * GRIDS[1] ** 2 + 3 + len(self.bank)

    @property
    def ridge(self) -> float:
        return self.width / 64

    def check_sizes(self, sizes: Sizes) -> None:
        n_first, n_mixes, n_second = (
            each.shape[-1] for each in (self.bank, self.mixing, self.second_bank)
        )
        sizes.array(self.bank, np.float32, "channels", PATCH**2, n_first)
        sizes.array(self.mixing, np.float32, 2 * n_first, n_mixes)
        sizes.array(self.second_bank, np.float32, 4 * n_mixes, n_second)
        sizes.indices(self.n_kept[:1], n_first + 1, 1, 2)
        sizes.indices(self.n_kept[1:], n_second + 1, 1, 2)
        if any(n == 0 or n % N_LANES for n in (n_first, n_mixes, n_second)):
            raise ValueError("a bank of filters has an odd size")

    def encode(self, images: np.ndarray | Sequence[np.ndarray]) -> Code:
        """`images` is one array, or a sequence of images whose sizes may differ."""
        dense = np.empty((len(images), self.width), np.float32)

        def encode_part(part: slice) -> None:
            batch = images[part]
            if isinstance(batch, np.ndarray) or len({(it.shape, it.dtype) for it in batch}) == 1:
                self._encode_alike(np.asarray(batch), dense[part])
            else:
                for image, terms in zip(batch, dense[part], strict=True):
                    self._encode_alike(image[None], terms[None])

        largest = max(
            image.size for image in images[: 1 if isinstance(images, np.ndarray) else None]
        )
        step = min(_TERMS_PER_TASK // self.width, _VALUES_PER_TASK // largest + 1)
        for_each_slice(encode_part, len(images), step)
        return Code.of_dense(dense)

    def _encode_alike(self, images: np.ndarray, dense: np.ndarray) -> None:
        pixels, exposure = resizing.standardise(images)
        layers = self._layers[images.shape[3]]
        first, second = (
            padded_zeros(len(images), 2, grid**2, n_filters)
            for grid, n_filters in zip(
                GRIDS, (len(self.mixing), self.second_bank.shape[1]), strict=True
            )
        )
        respond(
            pixels.reshape(len(images), -1), layers, Workspace.for_layers(layers), first, second
        )
        first = np.sqrt(first, out=first).reshape(len(images), 2, -1, self.bank.shape[2])
        end = _mix_views(first, self.n_kept[0], GAINS[0], dense, 0)
        end = _mix_views(second, self.n_kept[1], GAINS[1], dense, end)
        dense[:, end] = EXPOSURE_GAIN  # an intercept, for images with nothing else in them
        exposure = np.rint(exposure * EXPOSURE_GAIN * GRAIN + 1e-4) / GRAIN
        dense[:, end + 1 : end + 3], dense[:, end + 3 :] = exposure[:, :2], exposure[:, 2:]

    @cached_property
    def _layers(self) -> dict[int, Layers]:
        """By the number of channels in an image."""
        colour = self.bank.reshape(len(self.bank), PATCH, PATCH, -1)
        rest = self.mixing, self.second_bank, windows(POOLS, GRIDS[0]), windows(SQUARES, GRIDS[1])
        return {
            len(bank): Layers.of(bank, *rest)
            for bank in (colour, colour.sum(axis=0, keepdims=True))
        }


def windows(side: int, grid: int) -> np.ndarray:
    """(grid * grid, side * side) Gaussian weights that each add up to 1."""
    offsets = (np.arange(side) + 0.5) * grid / side - (np.arange(grid)[:, None] + 0.5)
    window = np.exp(-((offsets / _WINDOW_WIDTH) ** 2) / 2)
    window /= window.sum(axis=1, keepdims=True)
    return np.kron(window, window).astype(np.float32)


def _round_up(number: int, step: int) -> int:
    return -(-int(number) // step) * step


@kernel
def _mix_views(
    views: np.ndarray, n_kept: np.ndarray, gain: float, dense: np.ndarray, start: int
) -> int:
    """From (images, 2, groups, filters), write sums and then differences. Return where they end."""
    scale, end = np.float32(gain * GRAIN), start
    for row in range(len(views)):
        end = start
        for sign, n_filters in (np.float32(1), n_kept[0]), (np.float32(-1), n_kept[1]):
            for group in range(views.shape[2]):
                own, mirrored, terms = views[row, 0, group], views[row, 1, group], dense[row, end:]
                for at in range(n_filters):
                    terms[at] = np.rint(scale * (own[at] + sign * mirrored[at])) * np.float32(
                        1 / GRAIN
                    )
                end += n_filters
    return end
