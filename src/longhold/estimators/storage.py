"""An estimator as a document of plain values and arrays, and back. See docs/model-file.md."""

import datetime as dt
import os
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from sklearn.base import BaseEstimator

from longhold.estimators.cells import Kind
from longhold.estimators.labels import as_label
from longhold.readouts import ExactReadout
from longhold.readouts.gram import Gram
from longhold.records import RECORDS, Sizes, parts_of


def to_document(value: Any) -> Any:
    match value:
        case ExactReadout(ridge, sums, has_classes, few_rows):
            return _node(
                "ExactReadout",
                ridge=ridge,
                sums=sums,
                has_classes=has_classes,
                few_rows=few_rows,
                coefficients=value.solve(),
            )
        case Gram():
            return _node("Gram", **value.pack())
        case BaseEstimator():
            return _node(saved_name(value), **value.get_params(deep=False))
        case _ if type(value) in RECORDS.values():
            return _node(type(value).__name__, **parts_of(value))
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
        case os.PathLike():
            return os.fspath(value)
        case np.generic():
            return to_document(as_label(value))
        case None | bool() | int() | float() | str() | np.ndarray():
            return value
    raise ValueError(f"a {type(value).__name__} cannot be saved in a model file")


def from_document(node: Any, sizes: Sizes) -> Any:
    if isinstance(node, list):
        return tuple(from_document(item, sizes) for item in node)
    if not isinstance(node, dict):
        return node
    parts = {name: from_document(part, sizes) for name, part in node.items() if name != "type"}
    build = _BUILDERS.get(node["type"]) or record_named(node["type"])
    for name, annotation in _annotations(build).items():
        if name in parts and not _is_a(parts[name], annotation):
            raise TypeError(f"{node['type']}.{name} cannot be a {type(parts[name]).__name__}")
    value = build(**parts)
    if hasattr(value, "check_sizes"):
        value.check_sizes(sizes)
    return value


def saved_name(estimator: BaseEstimator) -> str:
    """A user's subclass is saved as the estimator that it extends."""
    for kind in type(estimator).__mro__:
        if RECORDS.get(kind.__name__) is kind:
            return kind.__name__
    raise ValueError(f"a {type(estimator).__name__} cannot be saved in a model file")


def record_named(name: str) -> type:
    if name not in RECORDS:
        import_module("longhold.ensembles")  # and the networks: the default model needs neither
    return RECORDS[name]


@cache
def _annotations(build: Callable[..., Any]) -> dict[str, Any]:
    is_estimator = isinstance(build, type) and issubclass(build, BaseEstimator)
    return {} if is_estimator else get_type_hints(build)  # settings are checked when they are used


def _is_a(value: Any, annotation: Any) -> bool:
    """Whether `value` fits, as far as the annotation names types that a file can hold."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_is_a(value, option) for option in arguments)
    if origin is tuple:
        item = arguments[0] if ... in arguments else Any
        return isinstance(value, tuple) and all(_is_a(each, item) for each in value)
    if annotation is float:
        return isinstance(value, int | float)
    is_checkable = annotation in _PLAIN_TYPES or annotation in RECORDS.values()
    return not is_checkable or isinstance(value, annotation)


def _node(kind: str, **parts: Any) -> dict[str, Any]:
    return {"type": kind} | {name: to_document(part) for name, part in parts.items()}


_PLAIN_TYPES = (NoneType, bool, int, str, np.ndarray, Kind, Gram)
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
