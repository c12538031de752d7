"""Find columns by the names that people give them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from longhold.text import fold


def split_names(options: Sequence[str], present: Collection[str]) -> list[str]:
    """An option may list several columns with commas, unless that is itself a column's name."""
    return [one for name in options for one in ([name] if name in present else name.split(","))]


class ColumnFinder:
    """Gives the position of a name: an exact match, or else one that differs in case or padding."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact, self._folded = defaultdict(list), defaultdict(list)
        for j, name in enumerate(names):
            self._exact[name].append(j)
            self._folded[fold(name)].append(j)

    def __call__(self, name: str) -> int:
        matches = self._exact.get(name) or self._folded.get(fold(name), [])
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}")
        if not matches:
            names = self._names
            present = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
            raise ValueError(f"column {name!r} is missing; the columns are {present}")
        return matches[0]
