"""From dictionaries, whose keys may come and go, to rows of fixed columns."""

import math
import zlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from longhold.errors import RowError
from longhold.estimators.cells import Kind, kind_of, to_floats
from longhold.estimators.columns import MAX_MAGNITUDE, Columns
from longhold.estimators.frames import to_arrow

Features = Mapping[Hashable, Any]

MAX_KEYS = 3_840  # with a column of their own; the rarest of any more share the spare ones
_KEYS_WITH_RARE_ONES = 1_024  # beyond so many, only a key that is usually there gets a column
_LEAST_SPARES = 4
_MOST_SPARES = 256
_LIMIT = float(MAX_MAGNITUDE)
_PLAIN_NUMBERS = {float, int, np.float64}


class Keys:
    """Each key of the first rows has a column. A later one is hashed to one of the spare columns.

    An absent key is a missing value, except that a number which was usually absent counts as 0,
    as it does in River's bags of words and one-hot codes.
    """

    def __init__(self, first_rows: Sequence[Features]) -> None:
        counts = Counter(key for x in first_rows for key, value in x.items() if value is not None)
        keys = sorted(counts, key=lambda key: (-counts[key], _spell(key)))
        n_usual = sum(2 * count >= len(first_rows) for count in counts.values())
        keys = sorted(keys[: min(max(n_usual, _KEYS_WITH_RARE_ONES), MAX_KEYS)], key=_spell)
        kinds = [_kind_of([x.get(key) for x in first_rows]) for key in keys]
        is_rare = [
            kind is Kind.NUMBER and 2 * counts[key] < len(first_rows)
            for key, kind in zip(keys, kinds, strict=True)
        ]
        n_spares = min(max(sum(is_rare), _LEAST_SPARES), _MOST_SPARES)
        self.columns = Columns(None, (*kinds, *[Kind.NUMBER] * n_spares))
        self._places = {key: j for j, key in enumerate(keys)}
        self._number_places = {key: j for j, key in enumerate(keys) if kinds[j] is Kind.NUMBER}
        self._blank = [0.0 if rare else math.nan for rare in is_rare] + [0.0] * n_spares

    def read(self, x: Features) -> list[float]:
        row, places, late = self._blank.copy(), self._number_places, []
        for key, value in x.items():
            if type(value) in _PLAIN_NUMBERS and key in places and -_LIMIT <= value <= _LIMIT:
                row[places[key]] = value
            elif (j := self._places.get(key)) is not None:
                row[j] = _to_float(key, value, self.columns.kinds[j])
            else:
                late.append(self._spare_term(key, value))
        for j, term in sorted(late):  # rounding must not depend on the order of the keys
            row[j] += term
        return row

    def _spare_term(self, key: Hashable, value: Any) -> tuple[int, float]:
        code, n_own = zlib.crc32(_spell(key).encode()), len(self._places)
        number = _to_float(key, value, Kind.EMPTY)
        weight = (1 + (code >> 16) / 2**16) * (1 if code & 1 << 15 else -1)  # tells sharers apart
        j = n_own + code % 2**15 % (len(self._blank) - n_own)
        return j, 0.0 if math.isnan(number) else weight * number


def _spell(key: Hashable) -> str:
    return ascii(key.item() if isinstance(key, np.generic) else key)


def _kind_of(values: list[Any]) -> Kind:
    """A boolean is a number here, since River's encoders mix it with 0 and 1."""
    if all(issubclass(kind, Real | np.bool_ | NoneType) for kind in set(map(type, values))):
        return Kind.NUMBER
    return kind_of(to_arrow(values))


def _to_float(key: Hashable, value: Any, kind: Kind) -> float:
    is_number = isinstance(value, Real | np.bool_) and kind in (Kind.NUMBER, Kind.EMPTY)
    try:
        number = float(value) if is_number else _convert(value, kind)
    except RowError as error:
        raise ValueError(f"feature {key!r}: {error.problem}") from None
    except (TypeError, OverflowError, pa.ArrowException):
        raise ValueError(
            f"feature {key!r}: expected a number, text or a date, not {value!r:.80}"
        ) from None
    if abs(number) > _LIMIT:
        raise ValueError(f"feature {key!r}: {number} is beyond the limit of {_LIMIT}")
    return number


@lru_cache(maxsize=4_096, typed=True)
def _convert(value: Hashable, kind: Kind) -> float:
    return math.nan if value is None else float(to_floats(to_arrow([value]), kind)[0])
