"""The expansion for images, step for step."""

import numpy as np

from longhold.codes import GRAIN
from longhold.expansions import Filters, convolution
from longhold.expansions.convolution import PATCH, POOL, POOLS, SQUARES
from longhold.expansions.filters import EXPOSURE_GAIN, GAINS, GRIDS, windows
from longhold.expansions.resizing import SIDE, WHITE
from longhold.onnx.tensors import Tensor, concatenate


def encode_filters(filters: Filters, images: Tensor) -> tuple[None, Tensor]:
    pixels, exposure = _standardise(images.astype(np.float64), len(filters.bank))
    views = [_respond(filters, it) for it in (pixels, pixels.take(np.arange(SIDE)[::-1], axis=3))]
    terms = []
    for own, mirrored, n_kept, gain in zip(*views, filters.n_kept, GAINS, strict=True):
        for mixed, n_filters in zip((own + mirrored, own - mirrored), n_kept, strict=True):
            terms.append(mixed.take(np.arange(n_filters), axis=2).reshape(0, -1) * (gain * GRAIN))
    terms.append((exposure * (EXPOSURE_GAIN * GRAIN) + 1e-4).astype(np.float32))
    return None, concatenate(terms, axis=1).op("Round") / GRAIN


def _respond(filters: Filters, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Each layer as (images, groups, filters)."""
    pooled = _first_layer(filters, pixels)
    first = _average(pooled, windows(POOLS, GRIDS[0])).op("Sqrt")
    second = _average(_second_layer(filters, pooled), windows(SQUARES, GRIDS[1]))
    return first.reshape(0, -1, filters.bank.shape[2]), second


def _first_layer(filters: Filters, pixels: Tensor) -> Tensor:
    patch = (len(filters.bank), PATCH, PATCH)
    responses = pixels.op("Conv", np.moveaxis(filters.bank, 2, 0).reshape(-1, *patch))
    responses *= _contrast_gains(pixels, patch)
    pooling = {"kernel_shape": [POOL, POOL], "strides": [POOL, POOL]}
    sides = [(side - convolution.THRESHOLD).op("Relu") for side in (responses, responses.op("Neg"))]
    return concatenate([side.op("AveragePool", **pooling) for side in sides], axis=1)


def _second_layer(filters: Filters, pooled: Tensor) -> Tensor:
    n_mixes = filters.mixing.shape[1]
    mixes = pooled.op("Sqrt").op("Conv", filters.mixing.T[..., None, None])
    bank = filters.second_bank.reshape(2, 2, n_mixes, -1).transpose(3, 2, 0, 1)
    power = (mixes * mixes).reduce("Mean", 1, keepdims=True).op("AveragePool", kernel_shape=[2, 2])
    return (mixes.op("Conv", bank) - power.op("Sqrt") * convolution.SECOND_THRESHOLD).op("Relu")


def _average(maps: Tensor, weights: np.ndarray) -> Tensor:
    return (maps.reshape(0, 0, -1) @ weights.T).transpose(0, 2, 1)


def _standardise(images: Tensor, n_channels: int) -> tuple[Tensor, Tensor]:
    """The exposure begins with the intercept's 1."""
    brightest = images.reduce("Max", 1, 2, 3, keepdims=True)
    white = images.like(65_535).unless(brightest <= 255, 255).unless(brightest <= 1, 1)
    rows, columns = (_resampler(images.op("Shape", dtype=np.int64).take(axis)) for axis in (1, 2))
    planes = rows @ images.transpose(0, 3, 1, 2) @ columns.transpose(1, 0)
    planes += np.zeros((n_channels, 1, 1))  # a grey image is equal in every channel

    low, high = (planes.reduce(end, 1, 2, 3, keepdims=True) for end in ("Min", "Max"))
    levels = concatenate([white, low, high, planes.reduce("Mean", 2, 3, keepdims=True)], axis=1)
    gain = (images.like(WHITE) / (high - low)).unless(high - low <= high.op("Abs") * 1e-9, 0)
    pixels = ((planes - low) * gain + 0.5001).op("Floor")
    return pixels.astype(np.float32), (levels / white).clip(0, 1).reshape(0, -1)


def _resampler(length: Tensor) -> Tensor:
    positions = length.like(0).op("Range", length, 1).astype(np.float64)
    step = length.astype(np.float64) / SIDE
    distances = (step * (np.arange(SIDE)[:, None] + 0.5) - (positions + 0.5)).op("Abs")
    weights = (step.like(1) - distances / step.at_least(1)).at_least(0)
    return weights / weights.reduce("Sum", 1, keepdims=True)


def _contrast_gains(pixels: Tensor, patch: tuple[int, int, int]) -> Tensor:
    mean, square = (
        each.op("Conv", np.ones((1, *patch))).astype(np.float64) / np.prod(patch)
        for each in (pixels, pixels * pixels)
    )
    variance = square - mean * mean
    spread = (variance + convolution.VARIANCE_FLOOR).astype(np.float32).op("Sqrt")
    return (spread.like(1 / convolution.BANK_LEVELS) / spread).unless(variance <= 1e-6, 0)
