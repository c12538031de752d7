"""What a loss compares with its targets, by kind, and the noise that is passed back from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

_LEAST_SLOPE = 1e-12


@dataclass
class Prediction:
    """Numbers of any kind, as in regression."""

    values: Tensor
    weight: float  # in the whole loss; 1 for a mean of squared errors, or of cross-entropies

    def noise(self, signs: Tensor) -> Tensor:
        """Noise that weighs all outputs alike."""
        return signs

    def label_noise(self, signs: Tensor) -> Tensor:
        """Noise with the covariance that the gradient has if the model draws the labels.

        Drawing real labels would leave almost every row of a confident model with no gradient.
        """
        return signs


class Classification(Prediction, ABC):
    @abstractmethod
    def chances(self) -> Tensor:
        """(rows, classes)"""

    def doubts(self, chances: Tensor) -> Tensor:
        """For each row, the trace of its logits' Fisher information."""
        return 1 - chances.square().sum(1)


@dataclass
class Logits(Classification):
    """Of classes that exclude each other."""

    class_axis: int
    has_label: Tensor  # for each row

    def chances(self) -> Tensor:
        return self.values.detach().movedim(self.class_axis, -1)[self.has_label].float().softmax(1)

    def noise(self, signs: Tensor) -> Tensor:
        return signs * self.has_label.unsqueeze(self.class_axis)

    def label_noise(self, signs: Tensor) -> Tensor:
        chances = self.values.detach().float().softmax(self.class_axis)
        noise = chances.sqrt() * Logits.noise(self, signs)
        return noise - chances * noise.sum(self.class_axis, keepdim=True)


class LogChances(Logits):
    def noise(self, signs: Tensor) -> Tensor:
        """Noise that sums to 0 passes through `log_softmax` to the logits unchanged."""
        return super().noise(signs - signs.mean(self.class_axis, keepdim=True))


class BinaryLogits(Classification):
    """Each answers its own question."""

    def chances(self) -> Tensor:
        yeses = self._yeses()
        return yeses.reshape(-1, 1) if yeses.ndim < 2 else yeses.movedim(1, -1).flatten(end_dim=-2)

    def doubts(self, chances: Tensor) -> Tensor:
        return (chances * (1 - chances)).sum(1)

    def label_noise(self, signs: Tensor) -> Tensor:
        return self.noise(signs) * self._variances().sqrt()

    def _yeses(self) -> Tensor:
        return self.values.detach().float().sigmoid()

    def _variances(self) -> Tensor:
        yeses = self._yeses()
        return yeses * (1 - yeses)


class BinaryChances(BinaryLogits):
    def noise(self, signs: Tensor) -> Tensor:
        """Divided by the sigmoid's slope, so that it reaches the logits unchanged."""
        slopes = self._variances()
        return torch.where(slopes > _LEAST_SLOPE, signs / slopes, 0)

    def _yeses(self) -> Tensor:
        return self.values.detach().float()
