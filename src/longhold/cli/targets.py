"""A file's target column: whether it is a class or a quantity, and its values for the model."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from longhold import text
from longhold.cli.sources import Part
from longhold.cli.terminal import say
from longhold.errors import RowError
from longhold.estimators import BaseClassifier, BaseRegressor, Estimator
from longhold.estimators.cells import Kind, kind_of
from longhold.estimators.labels import MAX_CLASSES

_MISSING_LABELS = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
_FEW_VALUES = 20


class TargetSurvey:
    """Decides from the values whether a target is a quantity."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._kinds: set[Kind] = set()

    def add(self, part: Part) -> None:
        cells = part.quantities
        if len(self._counts) <= MAX_CLASSES:
            self._kinds.add(kind_of(cells))
            for entry in cells.drop_null().value_counts().to_pylist():
                self._counts[text.spell(entry["values"])] += entry["counts"]

    def is_quantity(self) -> bool:
        """Fractions are. So are integers that seldom repeat, or many that thin out at one end."""
        numbers = sorted((float(v), n) for v, n in self._counts.items() if re.match(text.NUMBER, v))
        if Kind.CATEGORY in self._kinds or len(numbers) <= 2:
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
        self._is_quantity = isinstance(estimator, BaseRegressor)
        classes = estimator.model_.targets.classes if isinstance(estimator, BaseClassifier) else ()
        self._by_spelling = {text.spell(label): label for label in classes}
        self._by_folding = {_fold(spelling): label for spelling, label in self._by_spelling.items()}

    def read(self, part: Part) -> np.ndarray:
        if self._is_quantity:
            return part.quantities.to_numpy(zero_copy_only=False)

        cells = part.labels
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        encoded = cells.dictionary_encode(null_encoding="encode")
        values, which = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        is_missing = np.array(
            [value is None or str(value).strip() in _MISSING_LABELS for value in values]
        )
        if is_missing.any():
            row = int(is_missing[which].argmax())
            cell = values[which[row]]
            raise RowError("the label is missing" + (f" ({cell!r})" if cell else ""), row)
        labels = np.empty(len(values), object)
        for index in np.argsort(-np.bincount(which), kind="stable"):  # the commonest spelling wins
            labels[index] = self.label_for(values[index])
        return labels[which]

    def label_for(self, value: Any) -> Any:
        spelling = text.spell(value)
        if spelling not in self._by_spelling:
            label = value
            if isinstance(value, str):
                number = text.whole_number(spelling)
                label = number if number is not None else value.strip()
            known = self._by_folding.setdefault(_fold(spelling), label)
            if known != label:
                say(f"Reading the label {label!r} as {known!r}.")
            self._by_spelling[spelling] = known
        return self._by_spelling[spelling]


def _fold(spelling: str) -> str:
    """Case is a slip in a word, but has meaning in a short code such as "a" or "Aa"."""
    folded = text.fold(spelling).removesuffix(".")
    return folded if len(folded) > 2 or folded in ("no", "ok") else spelling
