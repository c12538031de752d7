"""`longhold learn --scheduler`: each pass over the files runs on Dask's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longhold.cli.bookkeeping.plans import Selection
from longhold.cli.bookkeeping.traces import Trace
from longhold.cli.creating import Survey
from longhold.cli.examples import Examples
from longhold.cli.requests import Request
from longhold.cli.sources import Needs, Source, open_sources
from longhold.cli.targets import TargetReader
from longhold.cli.terminal import collecting_messages, say
from longhold.cluster import accumulate
from longhold.estimators import Estimator, merge
from longhold.estimators.apart import Blank, merge_two, require_order_free
from longhold.files.conventions import Conventions


class _File(NamedTuple):
    """What a worker needs to open a source for itself."""

    path: Path
    needs: Needs
    conventions: Conventions

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if not self.path.exists():
            raise ValueError(f"{self.path}: a worker cannot see it; all must share its file system")
        with collecting_messages(), open_sources([self.path], *self[1:]) as (source,):
            yield source  # what opening had to say, the command has said already


class Cluster:
    def __init__(
        self,
        client: Any,
        paths: list[Path],
        sources: list[Source],
        needs: Needs,
        conventions: Conventions,
    ) -> None:
        if not all(path.is_file() or path.is_dir() for path in paths):
            raise ValueError("--scheduler needs files, since the workers read them for themselves")
        needs = needs._replace(inputs=sources[0].inputs, categories=sources[0].categories)
        self._client, self._sources = client, sources
        self._files = [_File(path.absolute(), needs, conventions) for path in paths]

    def create(self, request: Request) -> Estimator[Any]:
        require_order_free(request.new_estimator(is_quantity=False))
        start = partial(Survey, request)
        return accumulate(self._files, start, _survey, Survey.joined, self._client).new_model()

    def learn(self, estimator: Estimator[Any], targets: TargetReader, *, again: bool) -> None:
        """The rows are looked up here, file after file, so that none counts twice."""
        require_order_free(estimator)
        model, blank, work = estimator.model_, Blank.of(estimator), []
        traced = self._client.map(partial(_trace, blank, targets), self._files, pure=False)
        for file, source in zip(self._files, self._sources, strict=True):
            hashes, labels, messages = traced.pop(0).result()
            for message in messages:
                say(message)
            for label in labels:  # so that all workers spell a class alike
                targets.label_for(label)
            examples = Examples(source, model.learner, targets)
            plan = examples.plan_learning(model, Trace([hashes]), again)
            if plan.n_rows:
                work.append((file, plan.selection))
                model.ledger = plan.ledger
        if work:
            learned = accumulate(work, blank, partial(_learn, targets), merge_two, self._client)
            estimator.model_ = merge([estimator, learned]).model_


def _survey(survey: Survey, file: _File) -> None:
    with file.opened() as source:
        survey.add(source)


def _trace(
    blank: Blank, targets: TargetReader, file: _File
) -> tuple[np.ndarray, list[Any], list[str]]:
    hashes = []
    labels: dict[Any, None] = {}
    with file.opened() as source, collecting_messages() as messages:
        examples = Examples(source, blank().model_.learner, deepcopy(targets))
        with examples.reading("Checking", watches_ranges=True) as batches:
            for batch in batches:
                hashes.append(batch.for_trace())
                labels |= dict.fromkeys(() if targets.is_quantity else batch.y.tolist())
    return np.concatenate(hashes), list(labels), messages


def _learn(targets: TargetReader, estimator: Estimator[Any], work: tuple[_File, Selection]) -> None:
    file, selection = work
    with file.opened() as source:
        examples = Examples(source, estimator.model_.learner, targets)
        with examples.reading("Learning", selection) as batches:
            for batch in batches:
                batch.teach(estimator)
