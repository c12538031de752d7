"""From a model's settings and its input to an expansion and a readout."""

from dataclasses import dataclass

import numpy as np

from longhold.estimators.cells import Kind
from longhold.estimators.images import Images
from longhold.estimators.parts import Layout
from longhold.estimators.sample import Sample
from longhold.expansions import Expansion, Filters, Projection, Tiles
from longhold.expansions.tiles import CUTS_PER_BLOCK
from longhold.readouts import AdaptiveReadout, ExactReadout, Readout
from longhold.readouts.drift.filtering import COARSE_SHARE
from longhold.records import record

WIDE = 256  # columns, from which a table of numbers gets the projection
MAX_SIZE = 16_384
DEFAULT_SIZE = 4_096
DEFAULT_FILTERS_SIZE = 3_072  # a dense code costs the square of its width for every row
DEFAULT_ADAPTIVE_TILES_SIZE = 24_576  # the adaptive readout pays for blocks, and not for cells
ADAPTIVE_BLOCKS = 192  # beyond so many, a larger size buys finer blocks


@record
@dataclass(frozen=True)
class Recipe:
    expansion: str
    size: int | None
    drift: bool
    seed: int
    has_classes: bool

    def choose_expansion(self, layout: Layout) -> str:
        if isinstance(layout, Images):
            suitable = ["filters"]
        elif not layout.are_all_numbers:
            suitable = ["tiles"]
        else:
            suitable = (
                ["projection", "tiles"] if len(layout.kinds) >= WIDE else ["tiles", "projection"]
            )
        if self.expansion not in ("auto", *suitable):
            raise ValueError(
                f"expansion={self.expansion!r} cannot take this input: filters need images, "
                "tiles a table, and the projection a table of numbers alone"
            )
        return suitable[0] if self.expansion == "auto" else self.expansion

    def build_expansion(self, layout: Layout, sample: Sample | None) -> Expansion:
        """Calibrate on `sample`; without one, every column counts as empty. Images need none."""
        name, rng = self.choose_expansion(layout), np.random.default_rng(self.seed)
        if isinstance(layout, Images):
            return Filters.draw(layout.n_channels, size=self.size or DEFAULT_FILTERS_SIZE, rng=rng)
        rows, weights = Sample.or_blank(sample, len(layout.kinds))
        if name == "projection":
            size = self.size or DEFAULT_SIZE
            return Projection.calibrated(rows, weights, size=size, rng=rng)
        size, n_cuts = self.size or DEFAULT_SIZE, CUTS_PER_BLOCK
        if self.drift:
            size = self.size or DEFAULT_ADAPTIVE_TILES_SIZE
            n_cuts = max(n_cuts, (size // ADAPTIVE_BLOCKS).bit_length() - 1)
        return Tiles.calibrated(
            rows,
            weights,
            is_category=layout.are(Kind.CATEGORY),
            is_date=layout.are(Kind.DATE),
            size=size,
            n_cuts=n_cuts,
            coarse_share=COARSE_SHARE if self.drift else 0,
            rng=rng,
        )

    def build_readout(self, expansion: Expansion, n_outputs: int) -> Readout:
        if self.drift:
            return AdaptiveReadout.empty(
                expansion.width, expansion.n_cells, n_outputs, self.has_classes
            )
        return ExactReadout.empty(
            expansion.width, expansion.n_cells, n_outputs, expansion.ridge, self.has_classes
        )
