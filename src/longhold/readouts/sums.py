"""The sums over rows that are all an exact readout keeps."""

from dataclasses import dataclass

import numpy as np

from longhold.codes import Code
from longhold.readouts.gram import Gram
from longhold.records import record


@record
@dataclass
class Sums:
    """Weighted sums over codes `c` and targets `y`. The last output is the constant 1."""

    gram: Gram  # of c c'
    cross: np.ndarray  # (width, outputs + 1) of c y'
    totals: np.ndarray  # (outputs + 1,) of y
    squares: np.ndarray  # (outputs + 1,) of y * y

    @classmethod
    def empty(cls, width: int, n_cells: int, n_outputs: int) -> "Sums":
        gram, cross = Gram(np.zeros((width, width)), n_cells), np.zeros((width, n_outputs + 1))
        return cls(gram, cross, np.zeros(n_outputs + 1), np.zeros(n_outputs + 1))

    def insert_outputs(self, positions: np.ndarray) -> None:
        self.cross = np.ascontiguousarray(np.insert(self.cross, positions, 0, axis=1))
        self.totals = np.insert(self.totals, positions, 0)
        self.squares = np.insert(self.squares, positions, 0)

    def add(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        weighted = targets * weights[:, None]
        self.gram.add(code, weights)
        code.add_outer_products(weighted, self.cross)
        self.totals += weighted.sum(axis=0)
        self.squares += (weighted * targets).sum(axis=0)
