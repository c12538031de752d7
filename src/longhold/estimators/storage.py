"""An estimator as a document of plain values and arrays, and back. See docs/model-file.md."""

import datetime as dt
from collections.abc import Callable
from dataclasses import fields
from decimal import Decimal
from typing import Any

import numpy as np

from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.images import Images
from longhold.estimators.labels import Labels, as_label
from longhold.estimators.learner import Batch, Learner
from longhold.estimators.model import Model
from longhold.estimators.quantities import Quantities
from longhold.estimators.recipe import Recipe
from longhold.expansions import Filters, Projection, Tiles
from longhold.expansions.scales import Scales
from longhold.expansions.tiles import Cuts
from longhold.readouts import AdaptiveReadout, ExactReadout
from longhold.readouts.adaptive import AdaptiveState
from longhold.readouts.gram import Gram
from longhold.readouts.sums import Sums

# The only types that a file can name. Their names and fields are part of the format.
_RECORDS = (
    *(Model, Learner, Recipe, Batch, Labels, Quantities, Columns, Images),
    *(Tiles, Scales, Cuts, Filters, Projection, Sums, AdaptiveReadout, AdaptiveState),
)


def to_document(value: Any) -> Any:
    match value:
        case ExactReadout(ridge, sums):
            return _node("ExactReadout", ridge=ridge, sums=sums, coefficients=value.solve())
        case Gram():
            return _node("Gram", **value.pack())
        case _ if type(value) in _RECORDS:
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
    return _BUILDERS[node["type"]](**parts)


def _node(kind: str, **parts: Any) -> dict[str, Any]:
    return {"type": kind} | {name: to_document(part) for name, part in parts.items()}


_BUILDERS: dict[str, Callable[..., Any]] = {record.__name__: record for record in _RECORDS} | {
    "ExactReadout": ExactReadout.solved,
    "Gram": Gram.unpack,
    "dict": lambda items: dict(items),
    "Kind": lambda text: Kind(text),
    "Decimal": lambda text: Decimal(text),
    "datetime": lambda text: dt.datetime.fromisoformat(text),
    "date": lambda text: dt.date.fromisoformat(text),
    "bytes": lambda text: bytes.fromhex(text),
}
