"""A file's target column: whether it is a class or a quantity, and its values for the model."""

import re
import zlib
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longhold import text
from longhold.cli.sources import Part
from longhold.cli.sources.images import ImagePart
from longhold.cli.terminal import say
from longhold.estimators import BaseClassifier, BaseRegressor, Estimator
from longhold.estimators.cells import Kind, kind_of
from longhold.estimators.labels import MAX_CLASSES, Labels, limit_classes
from longhold.estimators.quantities import read_quantities

# Fewer than for other cells, and case counts: "Na" and "none" can be classes.
_MISSING_LABELS = pa.array(
    [
        *("", "?", "\\N", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null"),
        *text.SPREADSHEET_ERRORS,
    ]
)
_FEW_VALUES = 20


def drop_unlabelled(part: Part, *, is_quantity: bool) -> set[str]:
    """Returns the spellings that were taken for no label."""
    if isinstance(part, ImagePart):  # a folder's name is never a gap
        return set()
    cells = part.labels()
    if not text.is_text(cells.type):
        part.narrow(~cells.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))
        return set()
    cells = pc.utf8_trim_whitespace(cells).fill_null("")
    is_missing = (
        text.without_missing(cells).is_null() if is_quantity else pc.is_in(cells, _MISSING_LABELS)
    )
    part.narrow(~is_missing.to_numpy(zero_copy_only=False))
    return set(cells.filter(is_missing).unique().to_pylist()) - {""}


class TargetSurvey:
    """Decides from the values whether a target is a quantity, unless the user has."""

    def __init__(self, is_quantity: bool | None) -> None:
        self._is_quantity = is_quantity
        self._counts: Counter[str] = Counter()

    def add(self, part: Part) -> None:
        if not self._is_quantity and len(self._counts) <= MAX_CLASSES:
            cells = part.labels() if self._is_quantity is False else part.quantities()
            # A column that turns to text only later is reported when it is learned.
            if not self._counts and kind_of(cells) is Kind.CATEGORY:
                self._is_quantity = False
            for entry in cells.value_counts().to_pylist():
                self._counts[text.spell(entry["values"])] += entry["counts"]
            if len(self._counts) > MAX_CLASSES and not self.is_quantity():
                limit_classes(len(self._counts))

    def joined(self, other: "TargetSurvey") -> "TargetSurvey":
        both = TargetSurvey(other._is_quantity if self._is_quantity is None else self._is_quantity)
        is_enough = len(self._counts) > MAX_CLASSES
        both._counts = self._counts if is_enough else self._counts + other._counts
        return both

    def is_quantity(self) -> bool:
        """Fractions are. So are integers that seldom repeat, or many that thin out at one end."""
        if self._is_quantity is not None:
            return self._is_quantity
        numbers = sorted((float(v), n) for v, n in self._counts.items() if re.match(text.NUMBER, v))
        if len(numbers) <= 2:
            return False
        values, counts = np.array(numbers).T
        if counts.mean() < 2 or (values != np.floor(values)).any():
            return True
        if len(values) <= _FEW_VALUES:
            return False
        tenth = len(values) // 10
        thinnest = min(counts[:tenth].mean(), counts[-tenth:].mean())
        return bool(counts.mean() < 5 or thinnest < counts.mean() / 3)


class TargetReader:
    """Reads labels as the model's own classes where they are spelled alike."""

    def __init__(self, estimator: Estimator[Any]) -> None:
        self.is_quantity = isinstance(estimator, BaseRegressor)
        classes = estimator.model_.targets.classes if isinstance(estimator, BaseClassifier) else ()
        self._by_spelling = {text.spell(label): label for label in classes}
        self._by_folding = {_fold(spelling): label for spelling, label in self._by_spelling.items()}

    def read(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        """Each row's target, and a number that stands for it in the row's hash."""
        if self.is_quantity:
            values = read_quantities(_as_array(part.quantities()), len(part))
            return values, values

        encoded = part.labels().dictionary_encode()
        values, which = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        labels = np.empty(len(values), object)
        for index in np.argsort(-np.bincount(which), kind="stable"):  # the commonest spelling wins
            labels[index] = self.label_for(values[index])
        keys = np.array([zlib.crc32(_fold(text.spell(label)).encode()) for label in labels])
        if all(type(label) is int for label in labels):  # then far quicker to tell apart
            labels = Labels(tuple(labels)).array
        return labels[which], keys[which]

    def label_for(self, value: Any) -> Any:
        spelling = text.spell(value)
        if spelling not in self._by_spelling:
            label = value
            if isinstance(value, str):
                number = text.whole_number(spelling)
                label = number if number is not None else value.strip()
            known = self._by_folding.setdefault(_fold(spelling), label)
            limit_classes(len(self._by_folding))
            if known != label:
                say(f"Reading the label {label!r} as {known!r}.")
            self._by_spelling[spelling] = known
        return self._by_spelling[spelling]


def _as_array(cells: pa.Array) -> np.ndarray:
    """Floats where that is possible, which spares making an object for each cell."""
    numbers = text.parse_floats(cells) if text.is_text(cells.type) else None
    return (cells if numbers is None else numbers).to_numpy(zero_copy_only=False)


def _fold(spelling: str) -> str:
    """Case is a slip in a word, but has meaning in a short code such as "a" or "Aa"."""
    folded = text.fold(spelling).removesuffix(".")
    return folded if len(folded) > 2 or folded in ("no", "ok") else spelling
