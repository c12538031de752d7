"""What a fixed layer inside a trained network has to offer (Coop, 2013, §3.1).

A layer has two forms. `FixedLayer` is what users hold and files store. Its `compiled` form is a
named tuple of padded arrays with the methods of `CompiledLayer`, which kernels call.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from longhold.compiling import expose_methods, lean_kernel
from longhold.records import record
from longhold.vectors import load, n_registers, padded, padded_zeros, store


class CompiledLayer(Protocol):
    def fire(self, hidden: np.ndarray, scratch: Any, units: np.ndarray, values: np.ndarray) -> int:
        """Write the code of `hidden` as its active units and their values; return their number."""

    def pass_back(self, units: np.ndarray, pulls: np.ndarray, n: int, out: np.ndarray) -> None:
        """Add to `out` what the pulls on the active units mean for the hidden units."""

    def efficiency(self, hidden: np.ndarray, scratch: Any) -> float:
        """How well the code that was just fired holds `hidden` (§4.4)."""


expose_methods(CompiledLayer)


class FixedLayer:
    """From `n_hidden` values to a code of `width` units, of which at most `capacity` are active."""

    @property
    def stacking(self) -> tuple[int, ...]:
        """The leading axes of a network's weights, if this stands for several layers."""
        return ()

    @property
    def n_hidden(self) -> int:
        raise NotImplementedError

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def capacity(self) -> int:
        raise NotImplementedError

    @cached_property
    def compiled(self) -> CompiledLayer:
        return self.compile()

    def scratch(self) -> Any:
        """Working memory for one thread."""
        raise NotImplementedError

    def encode(self, hidden: Any) -> np.ndarray:
        """(rows, n_hidden) values -> (rows, width) codes."""
        hidden = np.asarray(hidden, np.float32)
        if hidden.ndim != 2 or hidden.shape[1] != self.n_hidden:
            raise ValueError(f"expected the shape (rows, {self.n_hidden}), not {hidden.shape}")
        if not np.isfinite(hidden).all():
            raise ValueError("a value to encode is NaN or infinite")
        codes = np.zeros((len(hidden), self.width), np.float32)
        units, values = np.zeros(self.capacity, np.uint32), padded_zeros(self.capacity)
        _encode(self.compiled, padded(hidden), self.scratch(), units, values, codes)
        return codes

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it never changes

    def compile(self) -> CompiledLayer:
        raise NotImplementedError


@record
@dataclass(frozen=True)
class NoLayer(FixedLayer):
    """The code is the hidden values themselves, as in a perceptron."""

    size: int

    @property
    def width(self) -> int:
        return self.size

    n_hidden = capacity = width

    def scratch(self) -> int:
        return 0

    def compile(self) -> CompiledLayer:
        return _Identity(self.size)


class _Identity(NamedTuple):
    size: int

    def fire(self, hidden: np.ndarray, scratch: Any, units: np.ndarray, values: np.ndarray) -> int:
        for at in range(n_registers(hidden)):
            store(values, at, load(hidden, at))
        for unit in range(self.size):
            units[unit] = unit
        return self.size

    def pass_back(self, units: np.ndarray, pulls: np.ndarray, n: int, out: np.ndarray) -> None:
        for i in range(n):
            out[units[i]] += pulls[i]

    def efficiency(self, hidden: np.ndarray, scratch: Any) -> float:
        return 1.0


@lean_kernel
def _encode(
    layer: CompiledLayer,
    hidden: np.ndarray,
    scratch: Any,
    units: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
) -> None:
    for row in range(len(hidden)):
        for i in range(layer.fire(hidden[row], scratch, units, values)):
            codes[row, units[i]] = values[i]
