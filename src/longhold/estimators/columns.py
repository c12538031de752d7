"""The columns that a model expects, and the reading of later tables by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from longhold.errors import RowError
from longhold.estimators.cells import Kind, kind_of, to_floats
from longhold.estimators.frames import Frame, as_frame
from longhold.estimators.sparse import SparseRows, fold
from longhold.files.column_names import ColumnFinder
from longhold.records import Sizes, record
from longhold.threads import slices

MAX_COLUMNS = 16_384
MAX_UNFOLDED_COLUMNS = 2_048  # of a sparse matrix
MAX_MAGNITUDE = np.float64(1e100)
_FOLDED_COLUMNS = 1_024
_CELLS_PER_CHECK = 1 << 20


def limit_inputs(n_columns: int, advice: str = "") -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"there are {n_columns:,} input columns, and the limit is {MAX_COLUMNS:,}{advice}"
        )


class _AlreadyRead(NamedTuple):
    rows: np.ndarray


def already_read(rows: Any) -> Any:
    """What a layout has read, as an `X` that it will take as it is. Images are that already."""
    return _AlreadyRead(rows) if isinstance(rows, np.ndarray) and rows.ndim == 2 else rows


def is_already_read(X: Any) -> bool:
    return isinstance(X, _AlreadyRead)


@record
@dataclass(frozen=True)
class Columns:
    """Columns are matched by name when both sides have names, and otherwise by position."""

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]

    @classmethod
    def unsettled(cls, frame: Frame) -> "Columns":
        """The frame's columns, with every kind still to be decided."""
        n_columns = frame.shape[1]
        if frame.matrix is not None and n_columns > MAX_UNFOLDED_COLUMNS:
            return FoldedColumns(None, (Kind.NUMBER,) * _FOLDED_COLUMNS, n_columns)
        limit_inputs(
            n_columns, "; pass images as (n, height, width) or (n, height, width, channels)"
        )
        if frame.names is not None and len(set(frame.names)) < n_columns:
            list(map(ColumnFinder(frame.names), frame.names))  # names the repeated one
        return cls(frame.names, (Kind.EMPTY,) * n_columns)

    def settled(self, frame: Frame) -> "Columns":
        """Decide the kind of each column that has been empty until this frame."""
        if Kind.EMPTY not in self.kinds:
            return self

        def decide(position: int) -> Kind:
            if frame.matrix is not None:
                return Kind.NUMBER
            if frame.numbers is None:
                return kind_of(frame.column(position))
            values = frame.numbers[:, position]
            return Kind.EMPTY if np.isnan(values[0]) and np.isnan(values).all() else Kind.NUMBER

        pairs = zip(self.kinds, self._positions_in(frame), strict=True)
        kinds = tuple(decide(position) if kind is Kind.EMPTY else kind for kind, position in pairs)
        return Columns(self.names, kinds)

    def check_sizes(self, sizes: Sizes) -> None:
        for each in self.kinds, self.names or self.kinds:
            sizes.agree(columns=len(each))

    def are(self, *kinds: Kind) -> np.ndarray:
        return np.array([kind in kinds for kind in self.kinds])

    @property
    def are_all_numbers(self) -> bool:
        return set(self.kinds) <= {Kind.NUMBER, Kind.EMPTY}

    @property
    def n_inputs(self) -> int:
        return len(self.kinds)

    def read(self, X: Any) -> Any:
        """Check all of `X`, and return it as numbers. A numeric array is not copied."""
        if isinstance(X, _AlreadyRead):
            return X.rows
        frame = X if isinstance(X, Frame) else as_frame(X)
        positions = self._positions_in(frame)
        if frame.matrix is not None and self.are_all_numbers:
            return SparseRows(self._finite(frame.matrix))
        if frame.numbers is not None and self.are_all_numbers:
            rows = frame.numbers if isinstance(positions, range) else frame.numbers[:, positions]
        else:
            rows = np.empty((frame.shape[0], len(self.kinds)), order="F")
            for j, position in enumerate(positions):
                try:
                    rows[:, j] = to_floats(frame.column(position), self.kinds[j])
                except RowError as error:
                    raise RowError(error.problem, error.row, self.name_of(j)) from None
        self._require_finite(rows)
        return rows

    def _positions_in(self, frame: Frame) -> Sequence[int]:
        if self.names is not None and frame.names is not None and frame.names != self.names:
            return list(map(ColumnFinder(frame.names), self.names))
        if frame.shape[1] != self.n_inputs:
            raise ValueError(
                f"X has {frame.shape[1]} features, "
                f"but Longhold is expecting {self.n_inputs} features as input"
            )
        return range(self.n_inputs)

    def name_of(self, j: int) -> str | int:
        return int(j) if self.names is None else self.names[j]

    def _require_finite(self, rows: np.ndarray) -> None:
        if rows.dtype.kind != "f":
            return
        for part in slices(len(rows), _CELLS_PER_CHECK // rows.shape[1]):
            is_bad = np.abs(rows[part]) > MAX_MAGNITUDE
            if is_bad.any():
                row, j = np.argwhere(is_bad)[0]
                raise self._too_large(rows[part][row, j], part.start + row, j)

    def _finite(self, matrix: sparse.csr_array) -> sparse.csr_array:
        for at in np.flatnonzero(np.abs(matrix.data) > MAX_MAGNITUDE)[:1]:
            row = matrix.indptr.searchsorted(at, side="right") - 1
            raise self._too_large(matrix.data[at], row, matrix.indices[at])
        return matrix

    def _too_large(self, value: float, row: int, j: int) -> RowError:
        problem = "infinite" if np.isinf(value) else f"beyond the limit of {MAX_MAGNITUDE}"
        return RowError(f"{value} is {problem}", row, self.name_of(j))


@record
@dataclass(frozen=True)
class FoldedColumns(Columns):
    """A very wide sparse matrix, such as counts of words, hashed down to fewer columns."""

    n_unfolded: int

    @property
    def n_inputs(self) -> int:
        return self.n_unfolded

    def read(self, X: Any) -> Any:
        if isinstance(X, _AlreadyRead):
            return X.rows
        frame = X if isinstance(X, Frame) else as_frame(X)
        self._positions_in(frame)
        if frame.matrix is None and frame.numbers is None:
            raise ValueError("this model learned from a sparse matrix, and X is not all numbers")
        matrix = sparse.csr_array(frame.numbers) if frame.matrix is None else frame.matrix
        return SparseRows(fold(self._finite(matrix), len(self.kinds)))
