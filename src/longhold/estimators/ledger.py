"""Digests of the inputs that the command line has learned and forgotten. See docs/model-file.md."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from longhold.records import Sizes, parts_of, record

N_MARKS = 8
ENTRY = np.dtype(
    [
        ("state", "u1"),
        ("n_rows", "<i8"),
        ("digest", "<u8"),  # the sum of the rows' hashes
        ("marks", "<u8", N_MARKS),  # hashes of a few runs of rows, or 0
        ("seal", "<u8"),  # for rows too few or too alike to have marks, a stricter hash; or 0
        ("name", "S64"),
    ]
)


class State(IntEnum):
    LEARNED = 0
    FORGOTTEN = 1
    TAKEN_OUT = 2  # forgotten, but never learned as an input of its own: part of some other
    PUT_BACK = 3  # taken out, and then learned again


@record
@dataclass(frozen=True)
class Ledger:
    """A table has an entry for each stretch of rows that came at once. Each image has a digest."""

    tables: np.ndarray = field(default_factory=lambda: np.empty(0, ENTRY))  # oldest first
    images: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    forgotten_images: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    def __add__(self, other: "Ledger") -> "Ledger":
        pairs = zip(parts_of(self).values(), parts_of(other).values(), strict=True)
        return Ledger(*map(np.concatenate, pairs))

    @property
    def n_rows(self) -> int:
        """How many of a model's rows this accounts for. Python's `partial_fit` adds others."""
        learned, taken_out = self.entries(State.LEARNED), self.entries(State.TAKEN_OUT)
        return int(learned["n_rows"].sum() - taken_out["n_rows"].sum()) + len(self.images)

    def entries(self, *states: State) -> np.ndarray:
        return self.tables[np.isin(self.tables["state"], states)]

    def all_forgotten(self) -> "Ledger":
        """For a model that has no rows left, however they went."""
        tables = self.tables.copy()
        tables["state"], tables["name"] = State.FORGOTTEN, b""
        return Ledger(tables, self.images[:0], np.r_[self.forgotten_images, self.images])

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.tables, ENTRY, "entries")
        sizes.array(self.images, np.uint64, "images")
        sizes.array(self.forgotten_images, np.uint64, "forgotten images")
