"""An estimator as a document of plain values and arrays, and back. See docs/model-file.md."""

import datetime as dt
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from longhold.estimators.cells import Kind
from longhold.estimators.labels import as_label
from longhold.readouts import ExactReadout
from longhold.readouts.gram import Gram
from longhold.records import RECORDS


def to_document(value: Any) -> Any:
    match value:
        case ExactReadout(ridge, sums):
            return _node("ExactReadout", ridge=ridge, sums=sums, coefficients=value.solve())
        case Gram():
            return _node("Gram", **value.pack())
        case BaseEstimator():
            return _node(saved_name(value), **value.get_params(deep=False))
        case _ if type(value) in RECORDS.values():
            names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
            return _node(type(value).__name__, **{name: getattr(value, name) for name in names})
        case tuple() | list():
            return [to_document(item) for item in value]
        case dict():
            return _node("dict", items=list(value.items()))
        case Kind() | Decimal():
            return _node(type(value).__name__, text=str(value))
        case dt.date():
            kind = "datetime" if isinstance(value, dt.datetime) else "date"
            return _node(kind, text=value.isoformat())
        case bytes():
            return _node("bytes", text=value.hex())
        case np.generic():
            return to_document(as_label(value))
        case None | bool() | int() | float() | str() | np.ndarray():
            return value
    raise ValueError(f"a {type(value).__name__} cannot be saved in a model file")


def from_document(node: Any) -> Any:
    if isinstance(node, list):
        return tuple(map(from_document, node))
    if not isinstance(node, dict):
        return node
    parts = {name: from_document(part) for name, part in node.items() if name != "type"}
    return (_BUILDERS.get(node["type"]) or record_named(node["type"]))(**parts)


def saved_name(estimator: BaseEstimator) -> str:
    """A user's subclass is saved as the estimator that it extends."""
    for kind in type(estimator).__mro__:
        if RECORDS.get(kind.__name__) is kind:
            return kind.__name__
    raise ValueError(f"a {type(estimator).__name__} cannot be saved in a model file")


def record_named(name: str) -> type:
    return RECORDS[name]


def _node(kind: str, **parts: Any) -> dict[str, Any]:
    return {"type": kind} | {name: to_document(part) for name, part in parts.items()}


_BUILDERS: dict[str, Callable[..., Any]] = {
    "ExactReadout": ExactReadout.solved,
    "Gram": Gram.unpack,
    "dict": lambda items: dict(items),
    "Kind": lambda text: Kind(text),
    "Decimal": lambda text: Decimal(text),
    "datetime": lambda text: dt.datetime.fromisoformat(text),
    "date": lambda text: dt.date.fromisoformat(text),
    "bytes": lambda text: bytes.fromhex(text),
}
