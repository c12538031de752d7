"""How easily a change of the predictions spoils a task's answers. It scales the pull."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from longhold.torch.predictions import Classification, Prediction

LEAST_DOUBT = 0.02  # a model is surer of its training rows than of any others


@dataclass(frozen=True)
class Fragility:
    """The worst of some tasks.

    A confident classifier has margins to spare, so it is only as fragile as its doubt: the trace of
    its logits' Fisher information. That overlooks the classes that it never predicts in a task,
    which a later task will push up with no row to object.
    """

    doubt: float = 0.0  # 0 only if there are no classes
    absence: float = 0.0  # the share of such classes
    n_tasks: int = 0

    @property
    def value(self) -> float:
        """The pull is a sum over the tasks, but only one new task pushes at a time."""
        if not self.doubt:
            return 1.0
        return self.doubt + (1 - self.doubt) * self.absence / max(self.n_tasks, 1)

    def plus(self, other: "Fragility") -> "Fragility":
        return replace(self.worse(other), n_tasks=self.n_tasks + other.n_tasks)

    def worse(self, other: "Fragility") -> "Fragility":
        """Of two parts of one task."""
        return Fragility(max(self.doubt, other.doubt), max(self.absence, other.absence), 1)


class Answers:
    """A tally of one task's predictions."""

    def __init__(self) -> None:
        # For each number of classes, two sums by the predicted class: of rows, and of their doubt.
        self._tallies: dict[int, Tensor] = {}

    def add(self, predictions: Sequence[Prediction]) -> None:
        for prediction in predictions:
            if isinstance(prediction, Classification):
                chances = prediction.chances()
                classes, doubts = chances.argmax(1).cpu(), prediction.doubts(chances).cpu()
                width = chances.shape[1]
                tally = torch.stack([classes.bincount(each, width) for each in (None, doubts)])
                self._tallies[width] = tally + self._tallies.get(width, 0)

    def offset(self, prediction: Prediction) -> Prediction:
        """The fragility scales the whole pull, but numbers beside the classes have no margin."""
        if isinstance(prediction, Classification):
            return prediction
        return replace(prediction, weight=prediction.weight / self.fragility().value)

    def fragility(self) -> Fragility:
        worst = Fragility(LEAST_DOUBT if self._tallies else 0.0, n_tasks=1)
        for n_rows, doubts in self._tallies.values():
            doubt, absence = doubts.sum() / n_rows.sum(), (n_rows == 0).float().mean()
            worst = worst.worse(Fragility(float(doubt), float(absence)))
        return worst
