"""An expansion and a readout joined, with the warm-up that calibrates them on a stream."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from longhold.codes import Code
from longhold.estimators.columns import Columns
from longhold.estimators.frames import as_frame
from longhold.estimators.images import Images, are_images
from longhold.estimators.parts import AnyExpansion, AnyReadout, AnyRecipe, Layout
from longhold.estimators.sample import Sample
from longhold.records import Sizes, record
from longhold.sequences import Sequences
from longhold.threads import slices

WARM_UP_ROWS = 256
MAX_CHUNK_ROWS = 16_384
_VALUES_PER_CHUNK = 1 << 24


@record
class Batch(NamedTuple):
    rows: Any  # as the layout's `read` returns them
    targets: np.ndarray  # (rows, outputs)
    weights: np.ndarray

    def take(self, part: slice | np.ndarray) -> "Batch":
        return Batch(self.rows[part], self.targets[part], self.weights[part])

    def followed_by(self, other: "Batch") -> "Batch":
        return Batch(*map(_join, self, other))


Batches = Callable[[slice | np.ndarray], Batch]  # gives any part of the rows of one call


def take(rows: Any, part: slice | np.ndarray) -> Any:
    if isinstance(rows, list) and isinstance(part, np.ndarray):  # images of several sizes
        return [rows[row] for row in part]
    return rows[part]


@record
@dataclass
class Learner:
    """Learns real-valued targets.

    An uncalibrated learner holds its first `WARM_UP_ROWS` rows. Whenever their number reaches a
    power of two it calibrates on them and learns them again, so batching makes no difference.
    """

    recipe: AnyRecipe
    layout: Layout
    expansion: AnyExpansion
    readout: AnyReadout
    totals: np.ndarray  # (outputs,) the weighted sum of each target
    n_rows: int  # of those with any weight
    held: Batch | None  # None once the calibration is final

    @classmethod
    def empty(cls, recipe: AnyRecipe, layout: Layout, expansion: AnyExpansion) -> "Learner":
        readout = recipe.build_readout(expansion, 0)
        return cls(recipe, layout, expansion, readout, np.zeros(0), n_rows=0, held=None)

    @classmethod
    def uncalibrated(cls, recipe: AnyRecipe, X: Any) -> "Learner":
        """A learner for a stream that starts with `X`."""
        if are_images(X):
            images = Images.like(X)
            return cls.empty(recipe, images, recipe.build_expansion(images, None))
        frame = as_frame(X)
        columns = Columns.unsettled(frame).settled(frame.head(WARM_UP_ROWS))
        return cls._warming_up(recipe, columns, len(columns.kinds))

    @classmethod
    def _warming_up(cls, recipe: AnyRecipe, layout: Layout, n_columns: int) -> "Learner":
        learner = cls.empty(recipe, layout, recipe.build_expansion(layout, None))
        learner.held = Batch(np.empty((0, n_columns)), np.empty((0, 0)), np.empty(0))
        return learner

    def settled(self, X: Any) -> "Learner":
        """This learner, or a new one if `X` shows what a column holds while that is still open."""
        if self.held is None or isinstance(self.layout, Images):
            return self
        columns = self.layout.settled(as_frame(X).head(WARM_UP_ROWS - self.n_rows))
        if columns == self.layout:
            return self
        learner = replace(self, layout=columns, totals=self.totals.copy())
        learner._recalibrate(self.held)
        return learner

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(width=self.expansion.width, cells=self.expansion.n_cells)
        sizes.array(self.totals, np.float64, "outputs")
        if self.held is not None:
            rows = self.held.rows
            table = rows.steps if isinstance(rows, Sequences) else rows
            dtype = table.dtype if table.dtype.kind in "biuf" else np.float64
            sizes.array(table, dtype, len(table), "columns")
            sizes.agree(held=self.n_rows)
            sizes.agree(held=len(rows))
            sizes.array(self.held.targets, np.float64, self.n_rows, "outputs")
            sizes.array(self.held.weights, np.float64, self.n_rows)

    def blank(self) -> "Learner":
        """One that has learned nothing. A final calibration stays, and a provisional one goes."""
        if self.held is None:
            return Learner.empty(self.recipe, self.layout, self.expansion)
        return Learner._warming_up(self.recipe, self.layout, self.held.rows.shape[1])

    def copy(self) -> "Learner":
        return replace(self, readout=copy.deepcopy(self.readout), totals=self.totals.copy())

    def chunks(self, n_rows: int, n_outputs: int) -> list[slice]:
        """Runs of rows whose codes and targets take bounded memory."""
        values_per_row = self.expansion.width - self.expansion.n_cells + 8 * n_outputs
        if isinstance(self.layout, Columns):  # a sparse matrix is made dense a chunk at a time
            values_per_row += 2 * len(self.layout.kinds)
        return slices(n_rows, min(MAX_CHUNK_ROWS, _VALUES_PER_CHUNK // values_per_row + 1))

    def codes(self, rows: Any) -> Iterator[Any]:
        for chunk in self.chunks(len(rows), len(self.totals)):
            yield self.encode(rows[chunk])

    def encode(self, rows: Any) -> Any:
        """A code passes as it is, so that one who both predicts and learns can encode once."""
        return rows if isinstance(rows, Code) else self.expansion.encode(rows)

    def insert_outputs(self, positions: np.ndarray) -> None:
        self.readout.insert_outputs(positions)
        self.totals = np.insert(self.totals, positions, 0)
        if self.held is not None:
            self.held = self.held._replace(
                targets=np.insert(self.held.targets, positions, 0, axis=1)
            )

    def learn(self, batch: Batch) -> None:
        for run in self._runs_between_calibrations(batch, skip_ahead=True):
            if not self._calibrates_after(run):
                self.readout.learn(self.encode(run.rows), run.targets, run.weights)
            self._count(run)

    def prequential(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Learn the batch, and return the outputs and the totals from just before each row."""
        weighted = batch.targets[:-1] * batch.weights[:-1, None]
        totals = np.cumsum(np.r_[self.totals[None], weighted], axis=0)
        outputs = []
        for run in self._runs_between_calibrations(batch, skip_ahead=False):
            code = self.encode(run.rows)
            outputs.append(self.readout.prequential(code, run.targets, run.weights))
            self._count(run)
        return np.concatenate(outputs), totals

    def _runs_between_calibrations(self, batch: Batch, *, skip_ahead: bool) -> Iterator[Batch]:
        """With `skip_ahead`, pass over the calibrations that this same batch would replace."""
        while self.held is not None and len(batch.weights):
            counts = self.n_rows + np.cumsum(batch.weights > 0)
            goal = 2 ** self.n_rows.bit_length()
            if skip_ahead:
                goal = max(goal, _last_calibration(int(counts[-1])))
            end = int(counts.searchsorted(goal)) + 1
            yield batch.take(slice(end))
            batch = batch.take(slice(end, None))
        if len(batch.weights):
            yield batch

    def _calibrates_after(self, run: Batch) -> bool:
        if self.held is None:
            return False
        return _last_calibration(self.n_rows + int(np.count_nonzero(run.weights))) > self.n_rows

    def _count(self, run: Batch) -> None:
        calibrates = self._calibrates_after(run)
        self.totals += np.einsum("i,ij->j", run.weights, run.targets)
        self.n_rows += int(np.count_nonzero(run.weights))
        if self.held is not None:
            held = self.held.followed_by(run.take(run.weights > 0))
            if calibrates:
                self._recalibrate(held)
            self.held = held if self.n_rows < WARM_UP_ROWS else None

    def _recalibrate(self, held: Batch) -> None:
        first = held.take(slice(_last_calibration(self.n_rows)))
        table, weights = first.rows, first.weights
        if isinstance(first.rows, Sequences):
            table, weights = first.rows.steps, weights.repeat(first.rows.lengths)
        sample = Sample(table.shape[1])
        sample.add(table, weights)
        self.expansion = self.recipe.build_expansion(self.layout, sample)
        self.readout = self.recipe.build_readout(self.expansion, len(self.totals))
        self.readout.learn(self.expansion.encode(held.rows), held.targets, held.weights)


def _join(first: Any, second: Any) -> Any:
    if not isinstance(second, Sequences):
        return np.concatenate([first, second])
    return first.followed_by(second) if len(first) else second[np.arange(len(second))]  # a copy


def _last_calibration(n_rows: int) -> int:
    """The number of rows at which a stream of `n_rows` was last calibrated."""
    return min(WARM_UP_ROWS, 2 ** n_rows.bit_length() // 2)
