"""The images that a model expects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longhold.errors import RowError
from longhold.estimators.frames import is_data_frame
from longhold.records import Sizes, record

MAX_CHANNELS = 16
_SHAPES = "(n, height, width) or (n, height, width, channels)"

ImageBatch = np.ndarray | list[np.ndarray]


def are_images(X: Any) -> bool:
    """An array of three or more dimensions, or a list of images that may differ in size."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and np.ndim(X[0]) >= 2
    return len(getattr(X, "shape", ())) >= 3


@record
@dataclass(frozen=True)
class Images:
    """Images of any size. Grey ones are always accepted, so grey and RGB can be mixed."""

    n_channels: int

    @classmethod
    def like(cls, X: Any) -> "Images":
        n_channels = max(image.shape[2] for image in _one_of_each_kind(_as_batch(X)))
        if n_channels > MAX_CHANNELS:
            raise ValueError(
                f"these images have {n_channels} channels, and the limit is {MAX_CHANNELS}; "
                f"the shape must be {_SHAPES}, with the channels last"
            )
        return cls(3 if n_channels == 1 else n_channels)

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(channels=self.n_channels)

    def read(self, X: Any) -> ImageBatch:
        """Check all of `X`, and return images as (height, width, channels) without copying."""
        images = _as_batch(X)
        for row, image in enumerate(_one_of_each_kind(images)):
            if image.dtype.kind not in "biuf":
                raise RowError(f"pixels must be numbers, not {image.dtype}", row)
            if image.size == 0:
                raise RowError(f"the image has no pixels (its shape is {image.shape})", row)
            if image.shape[2] not in (1, self.n_channels):
                raise RowError(
                    f"the image has {image.shape[2]} channels, not 1 or {self.n_channels}", row
                )
        if not (are_finite := _are_finite(images)).all():
            raise RowError(
                "the image has a pixel that is NaN or infinite", int(are_finite.argmin())
            )
        return images


def _one_of_each_kind(images: ImageBatch) -> ImageBatch:
    """The images of one array share their type and shape."""
    return images[:1] if isinstance(images, np.ndarray) else images


def _are_finite(images: ImageBatch) -> np.ndarray:
    if isinstance(images, list):
        return np.array([image.dtype.kind != "f" or np.isfinite(image).all() for image in images])
    if images.dtype.kind != "f":
        return np.ones(len(images), bool)
    return np.isfinite(images.min(axis=(1, 2, 3))) & np.isfinite(images.max(axis=(1, 2, 3)))


def _as_batch(X: Any) -> ImageBatch:
    if not are_images(X):
        found = "a data frame" if is_data_frame(X) else f"of shape {np.shape(X)}"
        raise ValueError(f"expected images as {_SHAPES}, but X is {found}")
    if isinstance(X, list | tuple):
        return [_with_channels(np.asarray(image)[None])[0] for image in X]
    return _with_channels(np.asarray(X))


def _with_channels(images: np.ndarray) -> np.ndarray:
    if images.ndim not in (3, 4) or len(images) == 0:
        raise ValueError(f"expected images as {_SHAPES}, but got the shape {images.shape}")
    return images[..., None] if images.ndim == 3 else images
