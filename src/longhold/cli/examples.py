"""A source's labelled rows, as one model reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from longhold.cli.batches import Batch
from longhold.cli.bookkeeping import images, tables
from longhold.cli.bookkeeping.plans import Plan, Selection
from longhold.cli.bookkeeping.traces import Trace
from longhold.cli.ranges import RangeWatch
from longhold.cli.sources import Part, Source
from longhold.cli.sources.base import blaming
from longhold.cli.sources.images import ImageSource
from longhold.cli.targets import TargetReader, drop_unlabelled
from longhold.cli.terminal import counted, listing, say
from longhold.estimators.learner import Learner
from longhold.estimators.model import Model


class Examples:
    """Can be read more than once, and says only once what it notices."""

    def __init__(self, source: Source, learner: Learner, targets: TargetReader) -> None:
        self.name, self._source = source.name, source
        self._learner, self._targets = learner, targets
        self.is_table = not isinstance(source, ImageSource)
        self._bookkeeping = tables if self.is_table else images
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

    def plan_learning(self, model: Model[Any], trace: Trace, again: bool) -> Plan:
        with blaming(self.name):
            plan = self._bookkeeping.plan_learning(model, trace, self.name, again=again)
        self._announce_skipped(plan, "learned before", "learns them twice")
        return plan

    def plan_forgetting(self, model: Model[Any], trace: Trace, again: bool) -> Plan:
        with blaming(self.name):
            plan = self._bookkeeping.plan_forgetting(model, trace, self.name, again=again)
        self._announce_skipped(
            plan, "forgotten before or added since it was learned", "forgets all"
        )
        return plan

    def _announce_skipped(self, plan: Plan, reason: str, effect_of_again: str) -> None:
        if n_skipped := len(plan.trace) - plan.n_rows:
            say(
                f"{self.name}: skipping {counted(n_skipped, 'row')} {reason}, which leaves "
                f"{plan.n_rows:,} (--again {effect_of_again})"
            )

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
