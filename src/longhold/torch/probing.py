"""Gradients of a batch's predictions times noise.

A batch's squared gradient is not the sum of its samples' squared gradients. If each sample's output
is given independent noise to pass back, though, the cross terms cancel on average. So the Fisher
information of any model comes from whole batches.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from longhold.torch.predictions import Prediction
from longhold.torch.tensors import random_signs

_LOSS_WEIGHT = 1e-3  # against the predictions, in what is passed back

Gradients = Sequence[Tensor | None]


class Prober(NamedTuple):
    loss: Tensor
    predictions: list[Prediction]
    weighs_by_doubt: bool  # as the paper does; the layer form weighs all outputs alike
    generator: torch.Generator

    def gradients(self, of: Sequence[Tensor]) -> Gradients:
        return self._pass_back(self._noises(), of)

    def gradients_by_part(self, of: Sequence[Tensor], n_parts: int) -> Iterator[Gradients]:
        """Each comes from its own share of the batch's rows."""
        for part in range(n_parts):
            noises = self._noises()
            for noise in noises:
                for number, rows in enumerate(torch.atleast_1d(noise).tensor_split(n_parts)):
                    rows.mul_(number == part)
            yield self._pass_back(noises, of)

    def _pass_back(self, noises: list[Tensor], to: Sequence[Tensor]) -> Gradients:
        starts = [self.loss, *(prediction.values for prediction in self.predictions)]
        return torch.autograd.grad(starts, to, noises, retain_graph=True, allow_unused=True)

    def _noises(self) -> list[Tensor]:
        # The loss adds little, but it reaches whatever only a hand-written term of it uses.
        of_loss = random_signs(self.loss, self.generator) * _LOSS_WEIGHT
        return [of_loss, *map(self._noise, self.predictions)]

    def _noise(self, prediction: Prediction) -> Tensor:
        values = prediction.values
        signs = random_signs(values, self.generator)
        if self.weighs_by_doubt:
            return prediction.label_noise(signs).to(values.dtype)
        noise = prediction.noise(signs) * math.sqrt(prediction.weight) / math.sqrt(values.numel())
        return noise.to(values.dtype)
