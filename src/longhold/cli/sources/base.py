"""What every source of rows provides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from longhold.cli.terminal import progress_bar
from longhold.encoders import Encoder
from longhold.errors import RowError
from longhold.estimators.embedding import encoder_of
from longhold.estimators.model import Model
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
    encoder: Encoder | None = None

    @classmethod
    def of(cls, model: Model[Any], target: str | None = None, **more: Any) -> "Needs":
        learner = model.learner
        return cls(learner.layout, target or model.target_name, encoder=encoder_of(learner), **more)


class Part:
    """Some rows of a source. A bad cell or image raises its error only when it is asked for."""

    def __len__(self) -> int:
        raise NotImplementedError

    def narrow(self, is_kept: np.ndarray) -> None:
        """Drop the other rows, in place, so that the source can still locate an error."""
        raise NotImplementedError

    def inputs(self) -> Any:
        """As an estimator takes them."""
        raise NotImplementedError

    def labels(self) -> pa.Array:
        """The target as the source spells it."""
        raise NotImplementedError

    def quantities(self) -> pa.Array:
        """The target, with numbers spelled plainly."""
        return self.labels()

    def others(self) -> list[pa.Array]:
        """The columns that are neither inputs nor the target, as far as they can be text."""
        return []

    def kept(self) -> dict[str, pa.Array]:
        """What to pass through to the predictions."""
        raise NotImplementedError

    def locate(self, error: RowError) -> str:
        raise NotImplementedError


class Source:
    """Can be read more than once. Errors raised while reading say where in the file they are."""

    name: str
    expected_rows: int | None
    inputs: Sequence[str] = ()  # the names of the input columns
    categories: Sequence[str] = ()  # those among them that a new model will take for categories
    left_out: Sequence[str] = ()  # what it holds besides, as messages should name it

    @contextmanager
    def reading(self, activity: str) -> Iterator[Iterator[Part]]:
        latest = None

        def parts() -> Iterator[Part]:
            nonlocal latest
            for latest in self._parts():
                n_rows = len(latest)
                yield latest
                advance(n_rows)

        with progress_bar(activity, self.expected_rows) as advance, blaming(self.name):
            try:
                yield parts()
            except RowError as error:
                raise ValueError(error if latest is None else latest.locate(error)) from None

    def _parts(self) -> Iterator[Part]:
        raise NotImplementedError


@contextmanager
def blaming(name: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise  # no fault of the file's contents
        raise ValueError(f"{name}: {error}") from None
