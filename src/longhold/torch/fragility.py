"""How easily a change of the predictions spoils a task's answers. It scales the pull."""

from collections.abc import Sequence

import torch
from torch import Tensor

from longhold.torch.losses import class_axis
from longhold.torch.observing import Prediction

LEAST_DOUBT = 0.02  # a model is surer of its training rows than of any others


class Fragility:
    """From `LEAST_DOUBT` to 1, and always 1 for a loss other than cross-entropy.

    A confident classifier has margins to spare, so this is its doubt: the trace of its logits'
    Fisher information. That overlooks the classes that it never predicts in the task, which a later
    task will push up with no row to object. They count in full.
    """

    def __init__(self) -> None:
        # For each number of classes, two sums by the predicted class: of rows, and of their doubt.
        self._tallies: dict[int, Tensor] = {}
        self._has_other_loss = False

    def add(self, predictions: Sequence[Prediction]) -> None:
        self._has_other_loss |= not predictions
        for values, _, has_label in predictions:
            if has_label is None:
                self._has_other_loss = True
                continue
            chances = values.detach().movedim(class_axis(values), -1)[has_label].float().softmax(1)
            classes, doubts = chances.argmax(1).cpu(), 1 - chances.square().sum(1).cpu()
            width = chances.shape[1]
            tally = torch.stack([classes.bincount(each, width) for each in (None, doubts)])
            self._tallies[width] = tally + self._tallies.get(width, 0)

    def value(self) -> float:
        if self._has_other_loss:
            return 1.0
        return max((_of_one_head(*tally) for tally in self._tallies.values()), default=0.0)


def _of_one_head(n_rows: Tensor, doubts: Tensor) -> float:
    doubt = (doubts.sum() / n_rows.sum()).clamp(min=LEAST_DOUBT)
    return float(torch.where(n_rows > 0, doubt, 1).mean())
