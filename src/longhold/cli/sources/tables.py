"""A table file as a source: which of its columns play which part."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from longhold.cli.sources.base import Needs, Part, Source
from longhold.cli.terminal import listing
from longhold.errors import RowError
from longhold.estimators.cells import Kind, kind_of
from longhold.estimators.columns import Columns, limit_inputs
from longhold.files.column_names import ColumnFinder, split_names
from longhold.files.conventions import Conventions
from longhold.files.formats import open_table
from longhold.files.reading_ahead import read_ahead
from longhold.files.spellings import Respell, find_codes, find_spellings, first_values
from longhold.files.tables import Rows
from longhold.text import fold, has_codes

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)|^index|^row|^unnamed: 0)$|[a-z](Id|ID)$")


class TableSource(Source):
    def __init__(
        self, name: str, path: Path, needs: Needs, conventions: Conventions, scratch: Path
    ) -> None:
        columns = needs.layout if isinstance(needs.layout, Columns) else None
        file = open_table(path, conventions, _landmark(needs), scratch)
        head = next(file.batches(), None)
        if head is None:
            raise ValueError("there are no rows below the header")
        self.name, self.expected_rows, self.names = name, file.expected_rows, file.names
        self._file, self._find = file, ColumnFinder(file.names)

        if needs.is_labelled and needs.target is None:
            raise ValueError(f"name the column to predict with --target: {listing(file.names)}")
        has_target = needs.target is not None and fold(needs.target) in map(fold, file.names)
        self.target = self._find(needs.target or "") if has_target or needs.is_labelled else None
        self.is_for_new_model = columns is None
        self.kept = self._find_all(needs.keep)
        self._categories = set() if columns else set(self._find_all(needs.categories))
        self.features = self._choose_features(columns, head.table, needs)
        limit_inputs(len(self.features))
        self.inputs = [file.names[j] for j in self.features]
        self.left_out = self._name_unused(head.table, needs)
        self._spellings = self._find_spellings(columns, head, needs, conventions)

    def plain_column(self, rows: Rows, j: int) -> pa.Array:
        cells = rows.column(j)
        if j in self._categories:
            return cells.dictionary_encode()
        try:
            return self._spellings[j](cells) if j in self._spellings else cells
        except RowError as error:
            raise RowError(error.problem, error.row, self.names[j]) from None

    def _parts(self) -> Iterator[Part]:
        """One thread splits the file into cells, and another makes them plain."""
        return read_ahead(TablePart(self, rows) for rows in read_ahead(self._file.batches()))

    def _find_all(self, options: Sequence[str]) -> list[int]:
        return list(map(self._find, split_names(options, self.names)))

    def _choose_features(self, columns: Columns | None, head: pa.Table, needs: Needs) -> list[int]:
        if required := (columns and columns.names) or needs.inputs:
            features = list(map(self._find, required))
            if self.target in features:
                raise ValueError(f"the target {needs.target!r} is one of the model's inputs")
            return features

        excluded = {self.target, *self._find_all(needs.ignore), *self.kept}
        features = [
            j
            for j, name in enumerate(self.names)
            if j not in excluded
            and (j in self._categories or not _is_identifier(name, head.column(j)))
        ]
        if needs.encoder:
            features = [
                j for j in features if kind_of(head.column(j).combine_chunks()) is Kind.CATEGORY
            ]
            if not features:
                raise ValueError("there is no column of text for the encoder to read")
        if not features or (columns and len(features) != len(columns.kinds)):
            needed = len(columns.kinds) if columns else "at least one"
            raise ValueError(
                f"there are {len(features)} input columns, and the model needs {needed}"
            )
        return features

    def _name_unused(self, head: pa.Table, needs: Needs) -> list[str]:
        used = {self.target, *self.features, *self.kept}
        ignored = set(map(fold, split_names(needs.ignore, self.names)))
        return [
            repr(name) if name else f"column {j + 1}"
            for j, name in enumerate(self.names)
            if j not in used and fold(name) not in ignored and head.column(j).null_count < len(head)
        ]

    def _find_spellings(
        self, columns: Columns | None, head: Rows, needs: Needs, conventions: Conventions
    ) -> dict[int, Respell]:
        """Categories are never respelled, so that every file gives them the same text."""
        kinds = dict(zip(self.features, columns.kinds, strict=True)) if columns else {}
        wanted = [
            j for j in self.features if j not in self._categories and kinds.get(j) != Kind.CATEGORY
        ]
        target = [self.target] if needs.is_labelled and self.target is not None else []
        values = first_values(self._file, head, wanted + target)
        spellings = find_spellings(self._file, values, conventions)
        if columns:
            return spellings
        categories = {j for j in values if _is_category(values[j], spellings.get(j))}
        if not needs.inputs:  # the first file decides the kinds
            others = {j: values[j] for j in wanted if j in values and j not in categories}
            self._categories |= categories.intersection(wanted) | find_codes(self._file, others)
            self.categories = [self.names[j] for j in self._categories]
        return {j: spellings[j] for j in spellings.keys() - categories.intersection(target)}


class TablePart(Part):
    def __init__(self, source: TableSource, rows: Rows) -> None:
        self._source, self._rows = source, rows
        self._inputs: pa.Table | None = None
        with suppress(
            RowError
        ):  # the row may yet be dropped; if not, `inputs` will raise this again
            self.inputs()

    def __len__(self) -> int:
        return len(self._rows.numbers)

    def narrow(self, is_kept: np.ndarray) -> None:
        if not is_kept.all():
            self._rows, self._inputs = self._rows.where(is_kept), None

    def inputs(self) -> pa.Table:
        if self._inputs is None:
            source = self._source
            columns = [source.plain_column(self._rows, j) for j in source.features]
            self._inputs = pa.table(columns, names=source.inputs)
        return self._inputs

    def labels(self) -> pa.Array:
        assert self._source.target is not None
        cells = self._rows.column(self._source.target)
        if pa.types.is_nested(cells.type):
            raise RowError(f"expected one value in each cell, not {cells.type}", 0)
        return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells

    def quantities(self) -> pa.Array:
        assert self._source.target is not None
        return self._source.plain_column(self._rows, self._source.target)

    def others(self) -> list[pa.Array]:
        source, columns = self._source, []
        for j in set(range(len(source.names))) - {*source.features, source.target}:
            with suppress(pa.ArrowException):
                columns.append(self._rows.column(j).cast(pa.large_string()))
        return columns

    def kept(self) -> dict[str, pa.Array]:
        return {self._source.names[j]: self._rows.column(j) for j in self._source.kept}

    def locate(self, error: RowError) -> str:
        source, column = self._source, error.column
        if isinstance(column, int):
            column = source.inputs[column]
        elif column is None and source.target is not None:
            column = source.names[source.target]
        message = str(RowError(error.problem, self._rows.numbers[error.row], column))
        could_be_codes = source.is_for_new_model and error.column and "is not a" in error.problem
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


def _is_category(values: pa.Array, respell: Respell | None) -> bool:
    try:
        return has_codes(values) or kind_of(respell(values) if respell else values) is Kind.CATEGORY
    except RowError:  # an ambiguous number or date, which reading will report with its row
        return False
