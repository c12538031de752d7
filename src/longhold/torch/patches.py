"""A layer's inputs as rows, which its flattened weights multiply."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from longhold.torch.tensors import dense

MOST_PATCHES = 64  # from each image; neighbours overlap, so more would add little


def linear_rows(inputs: Tensor) -> Tensor:
    """(1, rows, features)"""
    return dense(inputs).reshape(1, -1, inputs.shape[-1])


def convolution_rows(
    inputs: Tensor,
    kernel: Sequence[int],
    generator: torch.Generator,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """(groups, patches, channels of a group * kernel), given the arguments of `conv1d` to `3d`."""
    n_axes = len(kernel)
    strides, dilations = _for_each_axis(stride, n_axes), _for_each_axis(dilation, n_axes)
    spans = [gap * (size - 1) + 1 for size, gap in zip(kernel, dilations, strict=True)]
    if padding == "same":
        margins = [((span - 1) // 2, span // 2) for span in spans]
    else:
        margins = [(n, n) for n in _for_each_axis(0 if padding == "valid" else padding, n_axes)]

    images = inputs if inputs.ndim == n_axes + 2 else inputs[None]
    windows = pad(images, [n for margin in reversed(margins) for n in margin])
    for axis, (span, step, gap) in enumerate(zip(spans, strides, dilations, strict=True)):
        windows = windows.unfold(2 + axis, span, step)[..., ::gap]

    grid = windows.shape[2 : 2 + n_axes]
    order = torch.rand(len(images), math.prod(grid), generator=generator, device="cpu").argsort()
    places = torch.unravel_index(order[:, :MOST_PATCHES].to(images.device), grid)
    each_image = torch.arange(len(images), device=images.device)[:, None]
    patches = windows.movedim(1, 1 + n_axes)[(each_image, *places)].flatten(0, 1)
    return patches.flatten(1).unflatten(1, (groups, -1)).transpose(0, 1)


def _for_each_axis(value: int | Sequence[int], n_axes: int) -> list[int]:
    values = [value] if isinstance(value, int) else list(value)
    return values * (n_axes // len(values))
