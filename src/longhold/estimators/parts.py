"""What a `Learner` asks of its parts. The default model and the networks each bring their own."""

from typing import Any, Protocol

import numpy as np

from longhold.estimators.columns import Columns
from longhold.estimators.images import Images
from longhold.estimators.sample import Sample

Layout = Columns | Images


class AnyExpansion(Protocol):
    """The fixed part: from the rows that a layout reads to a code."""

    @property
    def width(self) -> int: ...

    @property
    def n_cells(self) -> int:
        """How much of the width is not stored densely."""

    def encode(self, rows: Any) -> Any: ...


class AnyReadout(Protocol):
    """The part that learns. Targets are (rows, outputs) and weights are (rows,)."""

    def insert_outputs(self, positions: np.ndarray) -> None: ...

    def learn(self, code: Any, targets: np.ndarray, weights: np.ndarray) -> None: ...

    def prequential(self, code: Any, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Learn, and return the outputs from just before each row."""

    def predict(self, code: Any) -> np.ndarray: ...

    def noise(self) -> np.ndarray:
        """The variance of each output's errors."""

    def leverage(self, code: Any) -> np.ndarray:
        """A prediction's variance is `noise() * (1 + leverage(code))`."""


class AnyRecipe(Protocol):
    """Builds both parts, the same way each time."""

    @property
    def seed(self) -> int: ...

    @property
    def drift(self) -> bool:
        """Whether recent rows count for more than early ones."""

    def build_expansion(self, layout: Layout, sample: Sample | None) -> AnyExpansion: ...

    def build_readout(self, expansion: Any, n_outputs: int) -> AnyReadout: ...
