"""Notice columns whose values have left the calibration, as after a change of units."""

import numpy as np

from longhold.cli.terminal import listing, say
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.learner import Learner

_ROWS_THAT_SHOW_A_SHIFT = 20  # fewer may all lie in a tail by chance


class RangeWatch:
    """Dates are not watched, since they are expected to move on."""

    def __init__(self, learner: Learner) -> None:
        layout, bounds = learner.layout, getattr(learner.expansion, "bounds", None)
        self._columns, self._names = np.empty(0, int), []
        self._bounds = np.empty((4, 0))
        if isinstance(layout, Columns) and bounds is not None and learner.held is None:
            self._columns = np.flatnonzero(layout.are(Kind.NUMBER))
            self._names = [layout.name_of(j) for j in self._columns.tolist()]
            self._bounds = bounds[self._columns].T
        self._counts = np.zeros((3, len(self._columns)), int)

    def add(self, rows: np.ndarray) -> None:
        if len(self._columns):
            values, (least, low, high, most) = rows[:, self._columns], self._bounds
            self._counts += [
                np.count_nonzero(~np.isnan(values), axis=0),
                np.count_nonzero((values < least) | (values > most), axis=0),
                np.count_nonzero((values < low) | (values > high), axis=0),
            ]

    def report(self, source_name: str) -> None:
        n_values, n_beyond, n_unusual = self._counts
        n_outside = np.where(n_values < _ROWS_THAT_SHOW_A_SHIFT, n_beyond, n_unusual)
        _, low, high, _ = self._bounds
        columns = [
            f"{self._names[j]!r} (usually {low[j]:.4g} to {high[j]:.4g})"
            for j in np.flatnonzero(n_outside > n_values / 2)
        ]
        if columns:
            say(
                f"{source_name}: most values lie outside the calibration in {listing(columns)}. "
                "Have the units changed?"
            )
