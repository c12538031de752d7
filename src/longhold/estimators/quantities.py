"""The real-valued targets of a regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longhold.errors import RowError
from longhold.estimators.cells import Kind, to_floats
from longhold.estimators.frames import as_frame
from longhold.records import record

MAX_MAGNITUDE = 1e30  # the adaptive readout works in float32
_SPREADS_THAT_COST_DIGITS = 1_000


@record
@dataclass(frozen=True)
class Quantities:
    """Targets are learned relative to an origin, so that a large offset costs no digits."""

    origin: np.ndarray | None = None  # shaped like one row of y

    @classmethod
    def around(cls, values: np.ndarray) -> "Quantities":
        """An origin that one wild value cannot move, and that is 0 unless it would cost digits."""
        median = np.median(values, axis=0)
        spread = np.median(np.abs(values - median), axis=0)
        return cls(np.where(np.abs(median) > _SPREADS_THAT_COST_DIGITS * spread, median, 0))

    @property
    def n_outputs(self) -> int:
        return 0 if self.origin is None else self.origin.size

    def absorb(self, y: Any, weights: np.ndarray) -> tuple["Quantities", np.ndarray]:
        """Return the quantities with an origin, by default the first value, and `y` as floats."""
        values = read_quantities(y, len(weights))
        if self.origin is None:
            return Quantities(np.array(values[(weights > 0).argmax()])), values
        if values[0].size != self.n_outputs:
            raise ValueError(f"y has {values[0].size} columns, but the model has {self.n_outputs}")
        return self, values

    def joined(self, other: "Quantities") -> tuple["Quantities", np.ndarray, np.ndarray]:
        """The origin for both, with the places and offsets of the other's outputs."""
        places = np.arange(other.n_outputs)
        if self.origin is None or other.origin is None:
            return other if self.origin is None else self, places, np.zeros(len(places))
        if other.n_outputs != self.n_outputs:
            raise ValueError(f"one predicts {self.n_outputs} quantities, and one {other.n_outputs}")
        return self, places, other.origin.ravel() - self.origin.ravel()

    def insertions(self, earlier: "Quantities") -> np.ndarray:
        return np.zeros(self.n_outputs - earlier.n_outputs, int)

    def to_targets(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.reshape(len(values), -1) - self.origin)

    def shaped(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, outputs) in the shape that y had."""
        assert self.origin is not None
        return outputs.reshape(len(outputs), *self.origin.shape)

    def from_targets(self, targets: np.ndarray) -> np.ndarray:
        return self.shaped(targets) + self.origin


def read_quantities(y: Any, n_rows: int) -> np.ndarray:
    values = np.asarray(y)
    if values.ndim not in (1, 2) or len(values) != n_rows or values.size == 0:
        raise ValueError(f"X has {n_rows} rows, but y has shape {values.shape}")
    if values.dtype.kind not in "biuf":
        frame = as_frame(values.reshape(n_rows, -1))
        try:
            columns = [to_floats(frame.column(j), Kind.NUMBER) for j in range(frame.shape[1])]
        except RowError as error:
            raise RowError(f"the target {error.problem}", error.row) from None
        values = np.column_stack(columns).reshape(values.shape)

    values = values.astype(np.float64, copy=False)
    is_valid = np.abs(values) <= MAX_MAGNITUDE
    if not is_valid.all():
        place = tuple(np.argwhere(~is_valid)[0])
        value = values[place]
        problem = "infinite" if np.isinf(value) else f"{value}, beyond the limit of {MAX_MAGNITUDE}"
        raise RowError(f"the target is {'missing (NaN)' if np.isnan(value) else problem}", place[0])
    return values
