"""Sequences of unequal length, stored end to end."""

from dataclasses import dataclass, replace

import numpy as np

from longhold.records import Sizes, record


@record
@dataclass(frozen=True, eq=False)
class Sequences:
    """It is indexed like an array with a row for each sequence."""

    steps: np.ndarray  # (steps, columns)
    bounds: np.ndarray  # (sequences + 1,) where each starts, and where the last one ends
    contexts: np.ndarray  # (sequences, 0), or the code from which each one resumes

    @classmethod
    def of(cls, steps: np.ndarray, lengths: np.ndarray | int = 1) -> "Sequences":
        if isinstance(lengths, int):
            bounds = np.arange(0, len(steps) + 1, lengths)
        else:
            bounds = np.concatenate([[0], lengths.cumsum()])
        return cls(steps, bounds, np.empty((len(bounds) - 1, 0), np.float32))

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.indices(self.bounds, len(self.steps) + 1, len(self) + 1)
        if (self.lengths <= 0).any():
            raise ValueError("a sequence has no steps")
        sizes.array(self.contexts, np.float32, len(self), "code" if self.contexts.shape[1] else 0)

    def __len__(self) -> int:
        return len(self.contexts)

    def __getitem__(self, which: slice | np.ndarray) -> "Sequences":
        if isinstance(which, slice):
            start, stop, _ = which.indices(len(self))
            bounds = self.bounds[start : stop + 1]
            steps = self.steps[bounds[0] : bounds[-1]]
            return Sequences(steps, bounds - bounds[0], self.contexts[which])
        lengths = self.lengths[which]
        shifts = self.bounds[1:][which] - lengths.cumsum()
        steps = self.steps[np.arange(lengths.sum()) + np.repeat(shifts, lengths)]
        return replace(Sequences.of(steps, lengths), contexts=self.contexts[which])

    def followed_by(self, other: "Sequences") -> "Sequences":
        width = max(self.contexts.shape[1], other.contexts.shape[1])
        contexts = np.zeros((len(self) + len(other), width), np.float32)
        contexts[: len(self), : self.contexts.shape[1]] = self.contexts
        contexts[len(self) :, : other.contexts.shape[1]] = other.contexts
        bounds = np.concatenate([self.bounds, other.bounds[1:] + self.bounds[-1]])
        return Sequences(np.concatenate([self.steps, other.steps]), bounds, contexts)
