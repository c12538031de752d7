"""Bring images of any size and range of values to one size and range."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from longhold.compiling import kernel

SIDE = 32
WHITE = 255


class _Taps(NamedTuple):
    """Pixel `i` of a resized line is the sum of `weights[i] * line[places[i]]`."""

    places: np.ndarray  # (SIDE, taps)
    weights: np.ndarray  # (SIDE, taps)


def standardise(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Resize (n, height, width, channels), and stretch each image to whole numbers up to `WHITE`.

    Returns (n, channels, SIDE, SIDE), and what stretching hides: each image's darkest and brightest
    value and the mean of each channel, from 0 to 1.
    """
    n, height, width, n_channels = images.shape
    lines = np.ascontiguousarray(images, np.uint8 if images.dtype == np.uint8 else np.float64)
    pixels, levels = np.empty((n, n_channels, SIDE**2), np.float32), np.empty((n, 2 + n_channels))
    _standardise(lines.reshape(n, height, -1), _taps(height), _taps(width), pixels, levels)
    exposure = np.clip(levels / white_of(images)[:, None], 0, 1)
    return pixels.reshape(n, n_channels, SIDE, SIDE), exposure


def white_of(images: np.ndarray) -> np.ndarray:
    """The value of white in each image: the first of the usual ones that holds all its pixels."""
    if images.dtype == np.uint8:
        return np.full(len(images), 255)
    brightest = images.max(axis=(1, 2, 3))
    is_unit = (brightest <= 1) & (images.dtype.kind in "bf")
    return np.where(is_unit, 1, np.where(brightest <= 255, 255, 65_535))


@lru_cache(maxsize=256)
def _taps(length: int) -> _Taps:
    """Linear interpolation, widened when shrinking so that every pixel counts."""
    step = length / SIDE
    distances = np.abs((np.arange(SIDE)[:, None] + 0.5) * step - (np.arange(length) + 0.5))
    weights = np.maximum(1 - distances / max(step, 1), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    n_taps = np.count_nonzero(weights, axis=1).max()
    places = np.minimum((weights > 0).argmax(axis=1), length - n_taps)[:, None] + np.arange(n_taps)
    return _Taps(places.astype(np.uint64), np.take_along_axis(weights, places, axis=1))


@kernel
def _standardise(
    images: np.ndarray, down: _Taps, across: _Taps, pixels: np.ndarray, levels: np.ndarray
) -> None:
    n_channels = pixels.shape[1]
    lines, planes = np.empty((SIDE, images.shape[2])), np.empty((n_channels, SIDE**2))
    for row in range(len(images)):
        _resize(images[row], down, across, lines, planes)
        low, high = _extremes(planes)
        gain = 0.0 if high - low <= 1e-9 * abs(high) else WHITE / (high - low)
        levels[row, 0], levels[row, 1] = low, high
        for channel in range(n_channels):
            total = 0.0
            for at in range(SIDE**2):
                total += planes[channel, at]
                # The offset keeps exact halves from being rounded by the arithmetic's last bit.
                pixels[row, channel, at] = np.floor((planes[channel, at] - low) * gain + 0.5001)
            levels[row, 2 + channel] = total / SIDE**2


@kernel
def _resize(
    image: np.ndarray, down: _Taps, across: _Taps, lines: np.ndarray, planes: np.ndarray
) -> None:
    """From (height, width * channels), by way of `SIDE` such lines, to (channels, SIDE * SIDE)."""
    n_channels = np.uint64(len(planes))
    lines.fill(0)
    for y in range(SIDE):
        for tap in range(down.places.shape[1]):
            place, weight = down.places[y, tap], down.weights[y, tap]
            for at in range(lines.shape[1]):
                lines[y, at] += weight * image[place, at]
    planes.fill(0)
    for channel in range(n_channels):
        for x in range(SIDE):
            for tap in range(across.places.shape[1]):
                place, weight = across.places[x, tap] * n_channels + channel, across.weights[x, tap]
                for y in range(SIDE):
                    planes[channel, np.uint64(y * SIDE + x)] += weight * lines[y, place]


@kernel
def _extremes(planes: np.ndarray) -> tuple[float, float]:
    low = high = planes[0, 0]
    for value in planes.flat:
        low, high = min(low, value), max(high, value)
    return low, high
