"""Tiles: the expansion for tables.

Each block makes some cuts through a few columns, and the sides on which a row falls name one of
its cells. A cut is a square wave, so it keeps cutting past the calibrated range.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longhold.codes import Code
from longhold.compiling import inlined, kernel
from longhold.expansions.coordinates import CYCLES, N_RAMPS, REACHES, cycles_of, place
from longhold.expansions.scales import Scales
from longhold.records import Sizes, record
from longhold.threads import for_each_slice

CUTS_PER_BLOCK = 5
MAX_CUTS = 8
MAX_COLUMNS = 4_096

_SHARE_BY_COLUMN_COUNT = (0.04, 0.10, 0.03, 0.03, 0.80)  # of blocks that cut 1, 2, ... columns
_SHARE_BY_REACH = (0.12, 0.33, 0.2, 0.12, 0.15, 0.08)
_OBLIQUE_SHARE = 0.6
_MAX_ZOOM = 8.0  # of a block with two columns, which can afford to be fine
_FEW_COLUMNS = 14
_MOST_DOUBT = 16
_COARSE_CUTS = (2, 3, 4)
_ROWS_IN_CACHE = 256


@record
class Cuts(NamedTuple):
    """A row's side of a cut is the parity of `floor(slopes @ coordinates[columns] + phase)`."""

    reach: np.ndarray  # (blocks,) an index into REACHES
    columns: np.ndarray  # (blocks, cuts, 2)
    slopes: np.ndarray  # (blocks, cuts, 2)
    phases: np.ndarray  # (blocks, cuts)

    @classmethod
    def draw(
        cls, n_blocks: int, n_cuts: int, interest: np.ndarray, rng: np.random.Generator
    ) -> "Cuts":
        """`interest` is how often to use each column, relative to the others."""
        shape = (n_blocks, n_cuts)
        n_columns = np.minimum(1 + _allot(_SHARE_BY_COLUMN_COUNT, n_blocks, rng), len(interest))
        n_columns = n_columns[:, None]
        repeat, turn = np.divmod(np.arange(n_cuts), n_columns)
        partner = rng.integers(n_columns, size=shape)
        hand_start = n_columns.cumsum()[:, None] - n_columns
        deck = _deal(interest, n_columns.sum(), rng)
        columns = np.stack([deck[hand_start + turn], deck[hand_start + partner]], axis=-1)

        is_oblique = rng.random((n_blocks, 1)) < _OBLIQUE_SHARE
        is_oblique = is_oblique & (columns[..., 0] != columns[..., 1])
        angle = rng.uniform(0, 2 * np.pi, shape) * is_oblique
        zoom = _MAX_ZOOM ** (rng.random((n_blocks, 1)) * (n_columns <= 2))
        frequency = rng.uniform(0.9, 1.4, shape) * zoom * 1.5**repeat
        slopes = frequency[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
        return cls(_allot(_SHARE_BY_REACH, n_blocks, rng), columns, slopes, 2 * rng.random(shape))

    def coarsened(self, n_blocks: int, rng: np.random.Generator) -> "Cuts":
        """The first `n_blocks` blocks keep only a few of their cuts."""
        n_kept = np.full(len(self.reach), MAX_CUTS)
        n_kept[:n_blocks] = rng.choice(_COARSE_CUTS, n_blocks)
        is_kept = np.arange(self.phases.shape[1]) < n_kept[:, None]
        return self._replace(slopes=self.slopes * is_kept[..., None])


@record
@dataclass(frozen=True)
class Tiles:
    """Encodes rows of floats: numbers, dates as seconds, categories as hashes, NaN if missing."""

    scales: Scales
    cuts: Cuts
    date_columns: np.ndarray  # their cycles follow the table's own columns
    is_category: np.ndarray
    term_starts: np.ndarray  # where each column's dense terms begin, then where the last end
    ridge: float

    @classmethod
    def calibrated(
        cls,
        sample: np.ndarray,
        weights: np.ndarray,
        *,
        is_category: np.ndarray,
        is_date: np.ndarray,
        size: int,
        rng: np.random.Generator,
        n_cuts: int = CUTS_PER_BLOCK,
        coarse_share: float = 0.0,
    ) -> "Tiles":
        limit_tiled_columns(sample.shape[1])
        own = Scales.measure(sample, weights)
        scales = _with_whole_cycles(own, int(is_date.sum())) if is_date.any() else own
        n_columns = len(scales.centre)
        is_category = np.r_[is_category, np.zeros(n_columns - len(is_category), bool)]

        interest = np.ones(n_columns)
        interest[is_category] = [_interest_of(sample[:, j]) for j in np.flatnonzero(is_category)]
        n_terms = np.where(is_category, np.clip(512 // n_columns, 2, 16), N_RAMPS)
        if n_columns > 256:
            n_terms[:] = 1
        n_blocks = max(1, size >> n_cuts)
        cuts = Cuts.draw(n_blocks, n_cuts, interest, rng).coarsened(
            int(coarse_share * n_blocks), rng
        )
        # The more ways in which the columns vary, the more of the blocks cut only noise.
        doubt = np.clip((own.n_independent(sample) / _FEW_COLUMNS) ** 1.3, 1, _MOST_DOUBT)
        term_starts, ridge = np.r_[0, n_terms.cumsum()], float(round(n_blocks * doubt)) / 2
        return cls(scales, cuts, np.flatnonzero(is_date), is_category, term_starts, ridge)

    @property
    def n_cells(self) -> int:
        return len(self.cuts.reach) << self.cuts.phases.shape[1]

    @property
    def width(self) -> int:
        return self.n_cells + int(self.term_starts[-1])

    @property
    def bounds(self) -> np.ndarray:
        return self.scales.bounds

    def check_sizes(self, sizes: Sizes) -> None:
        cuts, n_axes = self.cuts, len(self.scales.centre)
        n_columns = n_axes - len(CYCLES) * len(self.date_columns)
        sizes.agree(columns=n_columns)
        sizes.indices(self.date_columns, n_columns, "dates")
        sizes.indices(cuts.reach, len(REACHES), "blocks")
        sizes.indices(cuts.columns, n_axes, "blocks", "cuts", 2)
        sizes.array(cuts.slopes, np.float64, "blocks", "cuts", 2)
        sizes.array(cuts.phases, np.float64, "blocks", "cuts")
        if cuts.phases.shape[1] > MAX_CUTS or self.n_cells > 2**16:
            raise ValueError("the tiles have too many cells")
        sizes.array(self.is_category, np.bool_, n_axes)
        sizes.indices(self.term_starts, self.width + 1, n_axes + 1)
        if (np.diff(self.term_starts) <= 0).any():
            raise ValueError("the columns' terms overlap")

    def encode(self, rows: np.ndarray) -> Code:
        cells = np.empty((len(rows), len(self.cuts.reach)), np.uint16)
        dense = np.empty((len(rows), self.term_starts[-1]), np.float32)

        def encode_part(part: slice) -> None:
            values = self._with_cycles(rows[part])
            _encode(
                values,
                self.scales,
                self.is_category,
                self.term_starts,
                self.cuts,
                cells[part],
                dense[part],
            )

        for_each_slice(encode_part, len(rows), step=4 * _ROWS_IN_CACHE)
        return Code(cells, dense, self.n_cells)

    def place(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first half of `encode`: the coordinates and the dense terms."""
        values, dense = (
            self._with_cycles(rows),
            np.empty((len(rows), self.term_starts[-1]), np.float32),
        )
        return place(values, self.scales, self.is_category, self.term_starts, dense), dense

    def _with_cycles(self, rows: np.ndarray) -> np.ndarray:
        values = np.array(rows, np.float64, order="C")
        if len(self.date_columns):
            return np.ascontiguousarray(np.c_[values, cycles_of(values[:, self.date_columns])])
        return values


def limit_tiled_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"tiles take at most {MAX_COLUMNS:,} columns, and this table has {n_columns:,}; "
            "only a table of numbers alone may be wider"
        )


@kernel
def _encode(
    values: np.ndarray,
    scales: Scales,
    is_category: np.ndarray,
    term_starts: np.ndarray,
    cuts: Cuts,
    cells: np.ndarray,
    dense: np.ndarray,
) -> None:
    found = np.empty(_ROWS_IN_CACHE, np.int64)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        coordinates = place(values[rows], scales, is_category, term_starts, dense[rows])
        if len(values) == 1:  # told so, the compiler drops the loops over rows
            _find_cells(coordinates, cuts, 1, found, cells)
        else:
            _find_cells(coordinates, cuts, coordinates.shape[2], found, cells[rows])


@inlined
def _find_cells(
    coordinates: np.ndarray, cuts: Cuts, n_rows: int, found: np.ndarray, cells: np.ndarray
) -> None:
    for block, level in enumerate(cuts.reach):
        for row in range(n_rows):
            found[row] = block
        for cut in range(cuts.phases.shape[1]):
            u = coordinates[np.uint64(level), np.uint64(cuts.columns[block, cut, 0])]
            v = coordinates[np.uint64(level), np.uint64(cuts.columns[block, cut, 1])]
            slope_u, slope_v = cuts.slopes[block, cut, 0], cuts.slopes[block, cut, 1]
            phase = cuts.phases[block, cut]
            for row in range(n_rows):
                height = slope_u * u[row] + slope_v * v[row]
                found[row] = 2 * found[row] + (np.int64(np.floor(height + phase)) & 1)
        for row in range(n_rows):
            cells[row, block] = found[row]


def _with_whole_cycles(scales: Scales, n_dates: int) -> Scales:
    """A cycle's range is known, however little of it the sample covers."""
    whole = Scales.measure(np.linspace(0, np.tile(CYCLES, n_dates), 100), np.ones(100))
    return Scales.joined(scales, whole)


def _interest_of(tokens: np.ndarray) -> float:
    """Low for a column of identifiers, which would scatter the rows of every block that cut it."""
    _, counts = np.unique(tokens, return_counts=True, equal_nan=True)
    repeated = counts[counts > 1].sum() / len(tokens) if len(tokens) >= 64 else 1.0
    return max(float(repeated), 0.02)


def _allot(shares: tuple[float, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` choices in random order, in the proportions `shares` rather than near them."""
    return rng.permutation(np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count))


def _deal(interest: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At least `count` column numbers from shuffled packs, so that none is left out by chance."""
    interest = interest / interest.max()
    n_packs = count // np.count_nonzero(interest == 1) + 1
    packs = rng.permuted(np.tile(np.arange(len(interest)), (int(n_packs), 1)), axis=1).ravel()
    return packs[rng.random(len(packs)) < interest[packs]]
