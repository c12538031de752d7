"""The types that a model file may name. Their names and fields are part of its format."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)

RECORDS: dict[str, type] = {}


def record(kind: T) -> T:
    """Let a dataclass, a named tuple or an estimator's settings be saved and loaded.

    Loading checks each field against its annotation, and then calls `check_sizes(sizes)` if there
    is one. A record whose arrays reach a kernel needs it, since kernels check no bounds.
    """
    if RECORDS.setdefault(kind.__name__, kind) is not kind:
        raise TypeError(f"two records are named {kind.__name__}")
    return kind


def parts_of(value: Any) -> dict[str, Any]:
    """A dataclass's or a named tuple's fields."""
    names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
    return {name: getattr(value, name) for name in names}


class Sizes:
    """The named sizes of one model, on which all its records must agree.

    Every model has `width`, `cells` and `outputs`, and `columns` or `channels`.
    """

    def __init__(self) -> None:
        self._known: dict[str, int] = {}

    def agree(self, **sizes: int) -> None:
        for name, size in sizes.items():
            if self._known.setdefault(name, size) != size:
                raise ValueError(f"it gives both {self._known[name]} and {size} as its {name}")

    def array(self, array: Any, dtype: Any, *shape: int | str) -> None:
        """Each length in `shape` is a number, or the name of a size."""
        if array.dtype != dtype or array.ndim != len(shape):
            raise ValueError(f"an array of {array.dtype} {array.shape} is out of place")
        for expected, length in zip(shape, array.shape, strict=True):
            if isinstance(expected, str):
                self.agree(**{expected: length})
            elif length != expected:
                raise ValueError(f"an array has the shape {array.shape}, not {shape}")

    def indices(self, array: np.ndarray, stop: int, *shape: int | str) -> None:
        self.array(array, np.int64, *shape)
        if ((array < 0) | (array >= stop)).any():
            raise ValueError("an index is out of range")
