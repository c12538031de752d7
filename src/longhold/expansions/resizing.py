"""Bring images of any size and range of values to one size and range."""

from functools import lru_cache

import numpy as np

SIDE = 32
WHITE = 255


def standardise(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Resize (n, height, width, channels), and stretch each image to whole numbers up to `WHITE`.

    Also returns what stretching hides: each image's darkest and brightest value and the mean of
    each channel, from 0 to 1.
    """
    n, height, width, n_channels = images.shape
    white = _white_of(images)
    planes = np.moveaxis(images, 3, 1)
    if (height, width) != (SIDE, SIDE):
        planes = _resampler(height) @ planes @ _resampler(width).T
    planes = np.ascontiguousarray(planes, np.float64).reshape(n, n_channels, -1)

    low, high = planes.min(axis=(1, 2)), planes.max(axis=(1, 2))
    exposure = np.clip(np.c_[low, high, planes.mean(axis=2)] / white[:, None], 0, 1)
    is_flat = high - low <= 1e-9 * np.abs(high)
    gain = np.divide(WHITE, high - low, out=np.zeros(n), where=~is_flat)
    # The offset keeps exact halves from being rounded by the last bit of the arithmetic.
    pixels = np.floor((planes - low[:, None, None]) * gain[:, None, None] + 0.5001)
    return pixels.astype(np.float32).reshape(n, n_channels, SIDE, SIDE), exposure


def _white_of(images: np.ndarray) -> np.ndarray:
    """The value of white in each image: the first of the usual ones that holds all its pixels."""
    brightest = images.max(axis=(1, 2, 3))
    is_unit = (brightest <= 1) & (images.dtype.kind in "bf")
    return np.where(is_unit, 1, np.where(brightest <= 255, 255, 65_535))


@lru_cache(maxsize=256)
def _resampler(length: int) -> np.ndarray:
    """(SIDE, length): linear interpolation, widened when shrinking so that every pixel counts."""
    step = length / SIDE
    distances = np.abs((np.arange(SIDE)[:, None] + 0.5) * step - (np.arange(length) + 0.5))
    weights = np.maximum(1 - distances / max(step, 1), 0)
    return weights / weights.sum(axis=1, keepdims=True)
