"""A source's labelled rows, as one model reads them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from longhold.cli.bookkeeping import images, tables
from longhold.cli.bookkeeping.plans import Plan, Selection
from longhold.cli.bookkeeping.traces import Trace
from longhold.cli.ranges import RangeWatch
from longhold.cli.sources import Part, Source
from longhold.cli.sources.base import blaming
from longhold.cli.sources.images import ImagePart, ImageSource
from longhold.cli.targets import TargetReader, drop_unlabelled
from longhold.cli.terminal import counted, listing, say
from longhold.errors import RowError
from longhold.estimators import Estimator
from longhold.estimators.columns import already_read
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.learner import Learner
from longhold.estimators.model import Model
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


class Examples:
    """Can be read more than once, and says only once what it notices."""

    def __init__(self, source: Source, learner: Learner, targets: TargetReader) -> None:
        self.name, self._source = source.name, source
        self._learner, self._targets = learner, targets
        self.is_table = not isinstance(source, ImageSource)
        self.bookkeeping = tables if self.is_table else images
        self._has_counted = False

    @contextmanager
    def reading(
        self, activity: str, selection: Selection | None = None, *, watches_ranges: bool = False
    ) -> Iterator[Iterator[Batch]]:
        """With a selection, only its rows."""
        watch = RangeWatch(self._learner)

        def batches(parts: Iterator[Part]) -> Iterator[Batch]:
            digest = 0
            for part in self._chosen(parts, selection):
                batch = Batch(part, self._learner, self._targets)
                if watches_ranges:
                    watch.add(batch.rows)
                if selection is not None:
                    digest += int(batch.hashes.sum())
                yield batch
            if selection is not None and digest % 2**64 != selection.digest:
                raise ValueError("it changed while it was being read; try again")

        with self._source.reading(activity) as parts:
            yield batches(parts)
        watch.report(self.name)

    def trace(self) -> Trace:
        with self.reading("Checking") as batches:
            return Trace(batch.for_trace() for batch in batches)

    def plan(self, model: Model[Any], trace: Trace, again: bool) -> Plan:
        """Which rows `model` has yet to learn."""
        with blaming(self.name):
            plan = self.bookkeeping.plan_learning(model, trace, self.name, again=again)
        if n_known := len(trace) - plan.n_rows:
            say(
                f"{self.name}: skipping {counted(n_known, 'row')} learned before, which leaves "
                f"{plan.n_rows:,} (--again learns them twice)"
            )
        return plan

    def _chosen(self, parts: Iterator[Part], selection: Selection | None) -> Iterator[Part]:
        n_labelled = n_unlabelled = 0
        spellings: set[str] = set()
        for part in parts:
            n_rows = len(part)
            spellings |= drop_unlabelled(part, is_quantity=self._targets.is_quantity)
            n_unlabelled += n_rows - len(part)
            numbers = n_labelled + np.arange(len(part))
            n_labelled += len(part)
            if selection is not None:
                part.narrow(selection.includes(numbers))
            if len(part):
                yield part
        if not n_labelled:
            raise ValueError("no row has a label")
        if n_unlabelled and not self._has_counted:
            marked = f" (or with {listing(sorted(map(repr, spellings)))})" if spellings else ""
            say(f"{self.name}: skipping {counted(n_unlabelled, 'row')} without a label{marked}")
        self._has_counted = True
