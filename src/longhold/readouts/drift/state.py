"""What the adaptive readout remembers."""

from typing import NamedTuple

import numpy as np

from longhold.records import Sizes, record

N_FILTERS = 4
DISCOUNT = 0.995  # of past errors, per row

ROWS, RECENT_WEIGHT, DENSE_POWER, LOG_CORRECTION = range(4)  # the tallies


@record
class AdaptiveState(NamedTuple):
    """All that the filters know. The last entry along `width + 1` is an intercept."""

    coefficients: np.ndarray  # (width + 1, slots, filters) float32; the last slots may be spare
    slots: np.ndarray  # (outputs,) where each has its coefficients
    variances: np.ndarray  # (width + 1, filters) float32, relative to the prior
    error_products: np.ndarray  # (filters, filters) discounted sums
    mixture: np.ndarray  # (filters,) adds up to 1
    squared_errors: np.ndarray  # (outputs,) of the mixture: discounted sums
    dense_mean: np.ndarray  # (terms,) float32
    tallies: np.ndarray  # see the indices above

    @classmethod
    def empty(cls, width: int, n_cells: int, n_outputs: int) -> "AdaptiveState":
        return cls(
            coefficients=np.zeros((width + 1, n_outputs, N_FILTERS), np.float32),
            slots=np.arange(n_outputs),
            variances=np.ones((width + 1, N_FILTERS), np.float32),
            error_products=np.zeros((N_FILTERS, N_FILTERS)),
            mixture=np.full(N_FILTERS, 1 / N_FILTERS),
            squared_errors=np.zeros(n_outputs),
            dense_mean=np.zeros(width - n_cells, np.float32),
            tallies=np.zeros(4),
        )

    def with_outputs(self, positions: np.ndarray) -> "AdaptiveState":
        """Spare slots keep a thousand classes that come one by one from costing a copy each."""
        coefficients, n_old = self.coefficients, len(self.slots)
        slots = np.insert(self.slots, positions, n_old + np.arange(len(positions)))
        if len(slots) > coefficients.shape[1]:
            n_slots = max(len(slots), n_old + n_old // 4)
            coefficients = np.zeros((len(coefficients), n_slots, N_FILTERS), np.float32)
            coefficients[:, :n_old] = self.coefficients[:, :n_old]
        squared_errors = np.insert(self.squared_errors, positions, 0)
        return self._replace(coefficients=coefficients, slots=slots, squared_errors=squared_errors)

    def check_sizes(self, sizes: Sizes) -> None:
        width = len(self.variances) - 1
        sizes.agree(width=width, cells=width - len(self.dense_mean))
        sizes.array(self.coefficients, np.float32, width + 1, "slots", N_FILTERS)
        sizes.indices(self.slots, min(len(self.slots), self.coefficients.shape[1]), "outputs")
        if len(set(self.slots)) < len(self.slots):
            raise ValueError("two outputs share a slot")
        sizes.array(self.variances, np.float32, width + 1, N_FILTERS)
        sizes.array(self.error_products, np.float64, N_FILTERS, N_FILTERS)
        sizes.array(self.mixture, np.float64, N_FILTERS)
        sizes.array(self.squared_errors, np.float64, "outputs")
        sizes.array(self.dense_mean, np.float32, "dense terms")
        sizes.array(self.tallies, np.float64, 4)
