"""A table file as a source: which of its columns play which part."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from longhold.cli.sources.base import Needs, Part, Source
from longhold.cli.terminal import listing, say
from longhold.errors import RowError
from longhold.estimators.cells import Kind, kind_of
from longhold.estimators.columns import Columns
from longhold.files.spellings import Conventions, Respell, find_spellings
from longhold.files.tables import open_table
from longhold.text import find_column, split_names

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)|^index|^row|^unnamed: 0)$|[a-z](Id|ID)$")


class TableSource(Source):
    def __init__(self, name: str, path: Path, needs: Needs, conventions: Conventions) -> None:
        columns = needs.layout if isinstance(needs.layout, Columns) else None
        file = open_table(path, encoding=conventions.encoding, landmark=_landmark(needs))
        first = next(file.batches(), None)
        if first is None:
            raise ValueError("there are no rows below the header")
        self.name, self.expected_rows, self._file = name, file.expected_rows, file

        if needs.is_labelled and needs.target is None:
            raise ValueError(f"name the column to predict with --target: {listing(file.names)}")
        has_target = needs.is_labelled or needs.target in file.names
        self._target = find_column(needs.target or "", file.names) if has_target else None
        self._is_labelled = needs.is_labelled
        self._is_for_new_model = columns is None
        self._kept = self._find(needs.keep)
        self._categories = [] if columns else self._find(needs.categories)
        self._features = self._choose_features(columns, first.table, needs)
        self.inputs = [file.names[j] for j in self._features]
        self._spellings = self._find_spellings(columns, first.table, conventions)

    def _find(self, names: Sequence[str]) -> list[int]:
        present = self._file.names
        return [find_column(name, present) for name in split_names(names, present)]

    def _choose_features(self, columns: Columns | None, head: pa.Table, needs: Needs) -> list[int]:
        names = self._file.names
        required = (columns and columns.names) or needs.inputs
        ignored = [] if required else self._find(needs.ignore)
        others = [j for j in range(len(names)) if j != self._target and j not in ignored]
        if required:
            features = [find_column(name, names) for name in required]
            if self._target in features:
                raise ValueError(f"the target {names[self._target]!r} is one of the model's inputs")
        else:
            features = [
                j
                for j in others
                if j in self._categories or not _is_identifier(names[j], head.column(j))
            ]
            if columns is not None:
                features = [j for j in features if j not in self._kept]
            if not features or (columns and len(features) != len(columns.kinds)):
                needed = len(columns.kinds) if columns else "at least one"
                raise ValueError(
                    f"there are {len(features)} input columns, and the model needs {needed}"
                )

        used = {*features, *self._kept}
        unused = [j for j in others if j not in used and head.column(j).null_count < len(head)]
        if unused:
            titles = [repr(names[j]) if names[j] else f"column {j + 1}" for j in unused]
            say(f"{self.name}: leaving out {listing(titles)}")
        return features

    def _find_spellings(
        self, columns: Columns | None, head: pa.Table, conventions: Conventions
    ) -> dict[int, Respell]:
        """Categories are never respelled, so that every file gives them the same text."""
        kinds = dict(zip(self._features, columns.kinds, strict=True)) if columns else {}
        wanted = [
            j for j in self._features if j not in self._categories and kinds.get(j) != Kind.CATEGORY
        ]
        if self._is_labelled and self._target is not None:
            wanted.append(self._target)
        return {
            j: respell
            for j, respell in find_spellings(self._file, head, wanted, conventions).items()
            if columns or kind_of(respell(head.column(j).combine_chunks())) != Kind.CATEGORY
        }

    def _column(self, table: pa.Table, j: int) -> pa.Array:
        cells = table.column(j).combine_chunks()
        if j in self._spellings:
            return self._spellings[j](cells)
        return cells.dictionary_encode() if j in self._categories else cells

    def _parts(self) -> Iterator[Part]:
        for table, numbers in self._file.batches():
            X = pa.table([self._column(table, j) for j in self._features], names=self.inputs)
            kept = {self._file.names[j]: table.column(j).combine_chunks() for j in self._kept}
            labels = quantities = None
            if self._is_labelled and self._target is not None:
                labels = table.column(self._target).combine_chunks()
                quantities = self._column(table, self._target)
            yield Part(X, labels, quantities, kept, numbers)

    def _locate(self, error: RowError) -> str:
        column = error.column
        if isinstance(column, int):
            column = self.inputs[column]
        elif column is None and self._target is not None:
            column = self._file.names[self._target]
        message = str(RowError(error.problem, self._places[error.row], column))
        could_be_codes = self._is_for_new_model and error.column and "is not a" in error.problem
        return message + ("; if it holds codes, name it with --category" if could_be_codes else "")


def _landmark(needs: Needs) -> str | None:
    """The name of a column that the file must have."""
    if needs.is_labelled:
        return needs.target
    names = needs.layout.names if isinstance(needs.layout, Columns) else None
    return names[0] if names else None


def _is_identifier(name: str, cells: pa.ChunkedArray) -> bool:
    """In a file sorted by class, a row number predicts the class perfectly, and nothing after."""
    return name == "" or (
        bool(_IDENTIFIER.search(name)) and len(cells.unique()) == len(cells) >= 10
    )
