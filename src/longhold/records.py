"""The types that a model file may name. Their names and fields are part of its format."""

from typing import TypeVar

T = TypeVar("T", bound=type)

RECORDS: dict[str, type] = {}


def record(kind: T) -> T:
    """Let a dataclass, a named tuple or an estimator's settings be saved and loaded."""
    if RECORDS.setdefault(kind.__name__, kind) is not kind:
        raise TypeError(f"two records are named {kind.__name__}")
    return kind
