"""Some labelled rows in each form that a command needs: as read, as hashes and as codes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from longhold.cli.sources import Part
from longhold.cli.sources.images import ImagePart
from longhold.cli.targets import TargetReader
from longhold.errors import RowError
from longhold.estimators import Estimator
from longhold.estimators.columns import already_read
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.learner import Learner
from longhold.hashing import hash_rows, hash_texts


class Batch:
    def __init__(self, part: Part, learner: Learner, targets: TargetReader) -> None:
        self._part, self._learner = part, learner
        self.y, self._keys = targets.read(part)

    @cached_property
    def rows(self) -> Any:
        return self._learner.layout.read(self._part.inputs())

    @property
    def X(self) -> Any:
        if self._learner.held is not None:  # the warm-up may yet learn a column's kind from it
            return self._part.inputs()
        return already_read(self.rows)

    def teach(
        self, estimator: Estimator[Any], first: Callable[[Any, Any], None] | None = None
    ) -> None:
        """Have `estimator` learn the rows. `first` sees each `X` and `y` beforehand."""
        # One pass over a small or sorted file would teach a network little.
        learn = getattr(estimator, "practise", estimator.partial_fit)
        for start, X, y in self._pieces(estimator):
            try:
                if first:
                    first(X, y)
                learn(X, y)
            except RowError as error:
                raise RowError(error.problem, start + error.row, error.column) from None

    def _pieces(self, estimator: Estimator[Any]) -> Iterator[tuple[int, Any, np.ndarray]]:
        """Codes where that is possible, and so few at a time that learning needs no spare copy."""
        if self._learner.held is not None or not isinstance(estimator, DefaultEstimator):
            yield 0, self.X, self.y
            return
        for chunk in self._learner.chunks(len(self.y), estimator.model_.targets.n_outputs):
            yield chunk.start, self._learner.encode(self.rows[chunk]), self.y[chunk]

    @cached_property
    def hashes(self) -> np.ndarray:
        """An image is known by its file, which spares decoding it."""
        inputs = self._part.digests() if isinstance(self._part, ImagePart) else self.rows
        if inputs.ndim == 1:  # texts, of whose hashes a float can hold half
            inputs = hash_texts(pa.array(inputs, pa.large_string())).view(np.uint32).reshape(-1, 2)
        return hash_rows(np.c_[inputs, self._keys])

    def for_trace(self) -> np.ndarray:
        others = sum(map(hash_texts, self._part.others()), np.zeros_like(self.hashes))
        return np.c_[self.hashes, others]
