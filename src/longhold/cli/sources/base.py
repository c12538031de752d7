"""What every source of rows provides."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import pyarrow as pa

from longhold.cli.terminal import ProgressBar
from longhold.errors import RowError
from longhold.estimators.parts import Layout


class Needs(NamedTuple):
    """What to read from a source."""

    layout: Layout | None  # the model's; None while a model is being created
    target: str | None = None
    is_labelled: bool = False
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    inputs: Sequence[str] = ()  # the columns that an earlier file chose for a new model


class Part(NamedTuple):
    X: Any
    labels: pa.Array  # the target as the file spells it; None if it was not asked for
    quantities: pa.Array  # the same, with numbers spelled plainly
    kept: dict[str, pa.Array]
    places: Any  # where each row is: its number, or its file


class Source:
    """Can be read more than once. Errors raised while reading say where in the file they are."""

    name: str
    expected_rows: int | None
    inputs: Sequence[str] = ()  # the names of the columns in X
    _places: Any = ()  # of the rows of the latest part

    @contextmanager
    def reading(self, activity: str) -> Iterator[Iterator[Part]]:
        def parts(bar: ProgressBar) -> Iterator[Part]:
            for part in self._parts():
                self._places = part.places
                yield part
                bar.advance(len(part.places))

        with closing(ProgressBar(activity, self.expected_rows)) as bar, blaming(self.name):
            try:
                yield parts(bar)
            except RowError as error:
                raise ValueError(self._locate(error)) from None

    def _parts(self) -> Iterator[Part]:
        raise NotImplementedError

    def _locate(self, error: RowError) -> str:
        raise NotImplementedError


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"{name}: {error}") from None
