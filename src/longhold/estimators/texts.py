"""The text that a model with an encoder expects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from longhold import text
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.frames import Frame, as_frame, is_data_frame
from longhold.records import Sizes, record


@record
@dataclass(frozen=True)
class Texts(Columns):
    """A list of texts, or a table whose columns are joined into one text for each row."""

    @classmethod
    def named(cls, names: Sequence[str]) -> "Texts":
        return cls(tuple(names), (Kind.CATEGORY,) * len(names))

    @classmethod
    def like(cls, X: Any) -> "Texts":
        frame = _as_frame(X)
        texts = cls(frame.names, (Kind.CATEGORY,) * frame.shape[1])
        for j in range(frame.shape[1]):
            kind = frame.column(j).type
            if not (text.is_text(kind) or pa.types.is_dictionary(kind) or pa.types.is_null(kind)):
                raise ValueError(
                    f"this encoder reads text alone, and column {texts.name_of(j)!r} holds {kind}"
                )
        return texts

    def check_sizes(self, sizes: Sizes) -> None:
        """The size `columns` is left to the embedding."""
        sizes.agree(texts=len(self.kinds))
        sizes.agree(texts=len(self.names or self.kinds))

    def read(self, X: Any) -> np.ndarray:
        """(rows,) objects. A missing cell counts as empty."""
        frame = _as_frame(X)
        is_joined = frame.names is None and frame.shape[1] == 1
        positions = [0] if is_joined else self._positions_in(frame)
        columns = [frame.column(j).cast(pa.large_string()).to_pylist() for j in positions]
        rows = ("\n".join(filter(None, cells)) for cells in zip(*columns, strict=True))
        return np.fromiter(rows, object, frame.shape[0])


def _as_frame(X: Any) -> Frame:
    if isinstance(X, str):
        raise ValueError("expected a list of texts, not one text")
    if is_data_frame(X):
        return as_frame(X)
    cells = np.asarray(X, object)
    return as_frame(cells[:, None] if cells.ndim == 1 else cells)
