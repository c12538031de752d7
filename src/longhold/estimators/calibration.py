"""The first look at data, which fixes a model's layout and expansion."""

from dataclasses import replace
from typing import Any

from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns, is_already_read
from longhold.estimators.frames import as_frame
from longhold.estimators.images import Images, are_images
from longhold.estimators.learner import Learner
from longhold.estimators.parts import AnyExpansion, AnyRecipe, Layout
from longhold.estimators.sample import Sample
from longhold.estimators.texts import Texts
from longhold.estimators.weights import read_weights


class Calibration:
    """Add one or more batches to it, then pass it to an estimator's `calibrate`."""

    def __init__(self) -> None:
        self._layout: Layout | None = None
        self._sample: Sample | None = None

    def add(self, X: Any, sample_weight: Any = None) -> Any:
        """Take `X` into account, and return it as its layout reads it."""
        if self._layout is None:
            self._layout = Images.like(X) if are_images(X) else Columns.unsettled(as_frame(X))
        if isinstance(self._layout, Images | Texts):
            return self._layout.read(X)

        if not is_already_read(X):
            X = as_frame(X)
            self._layout = self._layout.settled(X)
        rows = self._layout.read(X)
        self._sample = self._sample or Sample(rows.shape[1])
        self._sample.add(rows, read_weights(sample_weight, len(rows)))
        return rows

    def expect(self, layout: Layout) -> None:
        """Read batches by `layout`, unless an earlier one has decided."""
        self._layout = self._layout or layout

    def joined(self, other: "Calibration") -> "Calibration":
        """The calibration of the batches of both."""
        if not (self._sample and other._sample):
            return self if self._layout else other
        assert isinstance(self._layout, Columns)
        assert isinstance(other._layout, Columns)
        both = Calibration()
        both._layout = _joined_columns(self._layout, other._layout)
        both._sample = Sample(len(both._layout.kinds))
        for sample in self._sample, other._sample:
            both._sample.add(sample.rows, sample.weights)
        return both

    def learner(self, recipe: AnyRecipe) -> Learner:
        return Learner.empty(recipe, *self.parts(recipe))

    def parts(self, recipe: AnyRecipe) -> tuple[Layout, AnyExpansion]:
        if self._layout is None:
            raise ValueError("there are no rows to calibrate on")
        return self._layout, recipe.build_expansion(self._layout, self._sample)


def _joined_columns(first: Columns, second: Columns) -> Columns:
    if (first.names, first.n_inputs) != (second.names, second.n_inputs):
        raise ValueError("the parts of the data have different columns")
    kinds = []
    for j, (a, b) in enumerate(zip(first.kinds, second.kinds, strict=True)):
        if a is not b and Kind.EMPTY not in (a, b):
            raise ValueError(
                f"column {first.name_of(j)!r} is a {a} in one part of the data and a {b} in "
                "another; if it holds codes, declare it a category"
            )
        kinds.append(b if a is Kind.EMPTY else a)
    return replace(first, kinds=tuple(kinds))
