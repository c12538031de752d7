"""The sums over rows that are all an exact readout keeps."""

from dataclasses import dataclass, replace

import numpy as np

from longhold.codes import Code
from longhold.readouts.gram import Gram
from longhold.records import Sizes, record


@record
@dataclass
class Sums:
    """Weighted sums over codes `c` and targets `y`. The last output is the constant 1."""

    gram: Gram  # of c c'
    cross: np.ndarray  # (width, outputs + 1) of c y'
    totals: np.ndarray  # (outputs + 1,) of y
    square_parts: np.ndarray  # (2, outputs + 1) of y * y: the leading digits, and the rest

    @classmethod
    def empty(cls, width: int, n_cells: int, n_outputs: int) -> "Sums":
        gram, cross = Gram(np.zeros((width, width)), n_cells), np.zeros((width, n_outputs + 1))
        return cls(gram, cross, np.zeros(n_outputs + 1), np.zeros((2, n_outputs + 1)))

    @property
    def squares(self) -> np.ndarray:
        return self.square_parts.sum(axis=0)

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(width=len(self.gram.upper()), cells=self.gram.n_cells)
        sizes.agree(outputs=len(self.totals) - 1)
        sizes.array(self.totals, np.float64, "outputs + 1")
        sizes.array(self.cross, np.float64, "width", "outputs + 1")
        sizes.array(self.square_parts, np.float64, 2, "outputs + 1")

    def insert_outputs(self, positions: np.ndarray) -> None:
        self.cross = np.ascontiguousarray(np.insert(self.cross, positions, 0, axis=1))
        self.totals = np.insert(self.totals, positions, 0)
        self.square_parts = np.insert(self.square_parts, positions, 0, axis=1)

    def delete_outputs(self, positions: np.ndarray) -> None:
        self.cross = np.ascontiguousarray(np.delete(self.cross, positions, axis=1))
        self.totals = np.delete(self.totals, positions)
        self.square_parts = np.delete(self.square_parts, positions, axis=1)

    def add(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        """A negative weight takes a row out."""
        self.gram.add(code, weights, lambda: self.add_targets(code, targets, weights))

    def add_targets(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        """Add to all the sums but the Gram matrix."""
        weighted = targets * weights[:, None]
        code.add_outer_products(weighted, self.cross)
        self.totals += weighted.sum(axis=0)
        self.square_parts = _sum_in_two_parts(self.square_parts, weighted * targets)

    def add_sums(self, other: "Sums", places: np.ndarray, offsets: np.ndarray) -> None:
        """Add the rows of `other`, whose target `j` plus `offsets[j]` is our target `places[j]`."""
        places, offsets, count = np.r_[places, -1], np.r_[offsets, 0], other.totals[-1]
        self.gram.add_gram(other.gram)
        np.add.at(self.cross.T, places, (other.cross + other.cross[:, -1:] * offsets).T)
        np.add.at(self.totals, places, other.totals + count * offsets)
        terms = np.r_[other.square_parts, [offsets * (2 * other.totals + count * offsets)]]
        squares = np.zeros((len(terms), len(self.totals)))
        np.add.at(squares.T, places, terms.T)
        self.square_parts = _sum_in_two_parts(self.square_parts, squares)

    def with_gram(self, gram: Gram) -> "Sums":
        """A copy of the other sums."""
        return replace(self, gram=gram, cross=self.cross.copy(), totals=self.totals.copy())


def _sum_in_two_parts(parts: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Column sums to twice the usual digits, or a wild target would leave its rounding behind."""
    terms = np.concatenate([parts, terms])
    grid = 2 * len(terms) * np.abs(terms).max(axis=0)
    coarse = terms + grid - grid  # so few digits that they add up exactly
    return np.array([coarse.sum(axis=0), (terms - coarse).sum(axis=0)])
