"""Targets in units that suit a network, whatever units the user's are in."""

from dataclasses import dataclass

import numpy as np

from longhold.estimators.learner import WARM_UP_ROWS
from longhold.records import Sizes, record

_HEADROOM = 2.0  # how far the targets may outgrow their unit
_MOST_UNITS = 16.0  # one wild target must not wreck the weights


@record
@dataclass
class TargetScale:
    """The first rows fix each output's centre, since moving it would move every old answer.

    Its unit may grow at any time, because the output weights can shrink to match.
    """

    centre: np.ndarray
    unit: np.ndarray  # 0 until the targets vary
    sums: np.ndarray  # (2, outputs) of the targets less the centre, and of their squares

    @classmethod
    def empty(cls) -> "TargetScale":
        return cls(np.zeros(0), np.zeros(0), np.zeros((2, 0)))

    def check_sizes(self, sizes: Sizes) -> None:
        for each in self.centre, self.unit, *self.sums:
            sizes.array(each, np.float64, "outputs")

    def insert_outputs(self, positions: np.ndarray) -> None:
        self.centre, self.unit, self.sums = (
            np.insert(array, positions, 0, axis=-1) for array in (self.centre, self.unit, self.sums)
        )

    def make_room(self, targets: np.ndarray, n_seen: int) -> tuple[int, np.ndarray]:
        """Grow the units if the first row needs that.

        Returns how many rows the scale now holds for, and the factor for the output weights.
        """
        if n_seen < WARM_UP_ROWS:
            targets = targets[: 2 ** n_seen.bit_length() - n_seen]
        squares = self.sums[1] + np.square(targets - self.centre).cumsum(axis=0)
        sizes = np.sqrt(squares / (n_seen + 1 + np.arange(len(targets)))[:, None])
        unit = self.unit
        if (sizes[0] > _HEADROOM * unit).any():
            unit = np.maximum(unit, sizes[0])
        is_outgrown = (sizes > _HEADROOM * unit).any(axis=1)
        n_rows = int(is_outgrown.argmax()) if is_outgrown.any() else len(targets)
        return n_rows, self._adopt(unit)

    def count(self, targets: np.ndarray, n_seen: int) -> np.ndarray:
        """Count these rows, the last of `n_seen`. Returns the factor for the output weights."""
        self.sums = self.sums + [np.sum((targets - self.centre) ** k, axis=0) for k in (1, 2)]
        if n_seen > WARM_UP_ROWS or n_seen.bit_count() > 1:
            return np.ones(len(self.unit))
        shift = self.sums[0] / n_seen
        squares = np.maximum(self.sums[1] - n_seen * shift**2, 0)
        self.centre, self.sums = self.centre + shift, np.array([0 * shift, squares])
        return self._adopt(np.sqrt(squares / n_seen))

    def to_units(self, targets: np.ndarray) -> np.ndarray:
        in_units = (targets - self.centre) / np.where(self.unit > 0, self.unit, 1)
        return in_units.clip(-_MOST_UNITS, _MOST_UNITS)

    def from_units(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.unit + self.centre

    def _adopt(self, unit: np.ndarray) -> np.ndarray:
        factor = np.divide(self.unit, unit, out=np.ones(len(unit)), where=unit > 0)
        self.unit = unit
        return factor
