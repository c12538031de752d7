"""Several labels for each row, each with classes of its own."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from longhold.estimators.labels import Labels
from longhold.records import record


@record
@dataclass
class LabelColumns(Labels):
    """The columns' outputs lie side by side. With no columns yet, the first `y` decides."""

    columns: tuple[Labels, ...] = ()

    @property
    def n_outputs(self) -> int:
        return sum(column.n_outputs for column in self.columns)

    @property
    def parts(self) -> list[slice]:
        edges = np.cumsum([0, *(column.n_outputs for column in self.columns)])
        return [slice(*ends) for ends in pairwise(edges)]

    def absorb(self, y: Any, weights: np.ndarray) -> tuple[Labels, np.ndarray]:
        table = label_table(y)
        n_columns = table.shape[1] if table.ndim == 2 else 1
        if not self.columns and n_columns <= 1:
            return Labels().absorb(y, weights)
        columns = self.columns or (Labels(),) * n_columns
        if n_columns != len(columns):
            raise ValueError(f"y has {n_columns} columns, but the model has {len(columns)}")
        pairs = [column.absorb(table[:, j], weights) for j, column in enumerate(columns)]
        labels, positions = zip(*pairs, strict=True)
        return LabelColumns(columns=labels), np.column_stack(positions)

    def insertions(self, earlier: Labels) -> np.ndarray:
        if not (isinstance(earlier, LabelColumns) and earlier.columns):
            return np.zeros(self.n_outputs, int)
        triples = zip(self.columns, earlier.columns, earlier.parts, strict=True)
        return np.concatenate([part.start + new.insertions(old) for new, old, part in triples])

    def to_targets(self, positions: np.ndarray) -> np.ndarray:
        return np.hstack(
            [labels.to_targets(positions[:, j]) for j, labels in enumerate(self.columns)]
        )


def label_table(y: Any) -> np.ndarray:
    """A list keeps the type of each label."""
    return np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
