"""Class labels of any ordinary type, which may arrive at any time."""

import datetime as dt
import math
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from longhold.errors import RowError
from longhold.records import record

MAX_CLASSES = 10_000
_FRACTIONS_THAT_ARE_A_QUANTITY = 20

Label = bool | int | float | Decimal | str | bytes | dt.datetime | dt.date


@record
@dataclass
class Labels:
    """The classes so far. They are kept sorted, so their order of arrival leaves no trace."""

    classes: tuple[Label, ...] = ()

    def __post_init__(self) -> None:
        self.position = {label: j for j, label in enumerate(self.classes)}
        self.array = _as_array(self.classes)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def including(self, labels: Iterable[Label]) -> "Labels":
        new = {label for label in labels if label not in self.position}
        if not new:
            return self
        limit_classes(len(self.classes) + len(new))
        return Labels(tuple(sorted([*self.classes, *new], key=_order)))

    def absorb(self, y: Any, weights: np.ndarray) -> tuple["Labels", np.ndarray]:
        """Return the labels with those of `y` added, and each row's position among them."""
        distinct, which = read_labels(y, len(weights))
        n_fractions = sum(isinstance(label, float) and not label.is_integer() for label in distinct)
        if n_fractions > max(_FRACTIONS_THAT_ARE_A_QUANTITY, len(which) // 4):
            raise ValueError(
                f"Unknown label type: y looks continuous ({n_fractions} distinct fractions); "
                "use a Regressor for a quantity"
            )
        labels = self.including(distinct)
        return labels, np.array([labels.position[label] for label in distinct])[which]

    def joined(self, other: "Labels") -> tuple["Labels", np.ndarray, np.ndarray]:
        """The classes of both, with the places and offsets of the other's outputs among them."""
        labels = self.including(other.classes)
        places = np.array([labels.position[label] for label in other.classes], int)
        return labels, places, np.zeros(len(places))

    def insertions(self, earlier: "Labels") -> np.ndarray:
        """Where `np.insert` must put the outputs that `earlier` lacks."""
        new = (label for label in self.classes if label not in earlier.position)
        return np.array(
            [bisect_left(earlier.classes, _order(label), key=_order) for label in new], int
        )

    def match(self, predicted: np.ndarray, y: Any) -> np.ndarray:
        """Whether each prediction is the label in `y`."""

        def positions_of(values: Any) -> np.ndarray:
            labels, which = read_labels(values, len(predicted))
            return np.array([self.position.get(label, -1) for label in labels])[which]

        return positions_of(predicted) == positions_of(y)

    def to_targets(self, positions: np.ndarray) -> np.ndarray:
        targets = np.zeros((len(positions), len(self.classes)))
        targets[np.arange(len(positions)), positions] = 1
        return targets


def limit_classes(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"there are {n_classes:,} classes or more, and the limit is {MAX_CLASSES:,}; "
            "is the target an identifier or a quantity?"
        )


def read_labels(y: Any, n_rows: int) -> tuple[list[Label], np.ndarray]:
    """Return the distinct labels as Python values, and each row's index into them."""
    values = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.shape != (n_rows,):
        raise ValueError(
            f"X has {n_rows} rows, so y should be a 1d array of as many, not {values.shape}"
        )

    if values.dtype != object and n_rows > 1:
        distinct, which = np.unique(values, return_inverse=True)
    else:
        seen: dict[Any, int] = {}
        try:
            which = np.array([seen.setdefault(value, len(seen)) for value in values])
        except TypeError as error:
            raise ValueError(f"each label must be a single value ({error})") from None
        distinct = np.fromiter(seen, object, len(seen))

    labels = [as_label(value) for value in distinct]
    problems = [_problem_with(label) for label in labels]
    if any(problems):
        row = int(np.array([bool(problem) for problem in problems])[which].argmax())
        raise RowError(problems[which[row]], row)
    return labels, which


def as_label(value: Any) -> Any:
    """The built-in value that a NumPy or pandas scalar stands for."""
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime()
    return value.item() if isinstance(value, np.generic) else value


def _as_array(classes: tuple[Any, ...]) -> np.ndarray:
    """The classes in their natural dtype if they share one, and otherwise as objects."""
    types = {type(label) for label in classes}
    if types == {dt.datetime} and not any(label.tzinfo for label in classes):
        return np.array(classes, "datetime64[us]")
    if len(types) == 1 or types <= {int, float}:
        natural = np.array(classes)
        if natural.tolist() == list(classes):
            return natural
    return np.array(classes, object)


def _problem_with(label: Any) -> str:
    if isinstance(label, str):
        return "" if label.strip() else "the label is missing"
    if label is None or str(label) in ("nan", "NaN", "NaT", "<NA>"):
        return f"the label is missing ({label})"
    if isinstance(label, float) and math.isinf(label):
        return "the label is infinite"
    if not isinstance(label, Label):
        return f"Unknown label type: {type(label).__name__}; use numbers, text or dates"
    return ""


def _order(label: Label) -> tuple[str, Any]:
    """Numbers by value, then each other type among its own."""
    if isinstance(label, dt.date):
        return "date", label.isoformat()
    return ("str" if isinstance(label, str) else "bytes" if isinstance(label, bytes) else ""), label
