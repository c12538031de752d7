"""The first look at data, which fixes a model's layout and expansion."""

from typing import Any

from longhold.estimators.columns import Columns
from longhold.estimators.frames import as_frame
from longhold.estimators.images import Images, are_images
from longhold.estimators.learner import Learner
from longhold.estimators.parts import AnyRecipe, Layout
from longhold.estimators.sample import Sample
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
        if isinstance(self._layout, Images):
            return self._layout.read(X)

        frame = as_frame(X)
        self._layout = self._layout.settled(frame)
        rows = self._layout.read(frame)
        self._sample = self._sample or Sample(rows.shape[1])
        self._sample.add(rows, read_weights(sample_weight, len(rows)))
        return rows

    def learner(self, recipe: AnyRecipe) -> Learner:
        if self._layout is None:
            raise ValueError("there are no rows to calibrate on")
        expansion = recipe.build_expansion(self._layout, self._sample)
        return Learner.empty(recipe, self._layout, expansion)
