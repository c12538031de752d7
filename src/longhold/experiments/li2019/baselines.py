"""The methods that the Kalman optimiser is compared with, behind the same two calls."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from longhold.torch.evidence import Evidence
from longhold.torch.wrapping import OptimizerWrapper


class Unprotected(OptimizerWrapper):
    def __init__(self, model: nn.Module, optimizer: Optimizer) -> None:
        super().__init__(optimizer)
        self.model = model
        self._anchors: dict[Tensor, Tensor] = {}

    def consolidate(self, loader: Iterable[Any], loss: Callable[[Any], Tensor]) -> None:
        """There is nothing to remember."""

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self.optimizer.step()

    def _anchor(self, loader: Iterable[Any], loss: Callable[[Any], Tensor]) -> dict[Tensor, Tensor]:
        """Note the weights, and return the Fisher information of a batch for those in use."""
        evidence = Evidence(list(self.model.parameters()), {}, rank=None)
        evidence.gather(self.model, loader, loss)
        self._anchors |= {weight: weight.detach().clone() for weight in evidence.diagonals}
        return {weight: sums.fisher / sums.n_batches for weight, sums in evidence.diagonals.items()}


class ElasticWeights(Unprotected):
    """EWC: a penalty of `strength / 2 * F * (w - anchor)²`, with `F` summed over the tasks."""

    def __init__(self, model: nn.Module, optimizer: Optimizer, strength: float) -> None:
        super().__init__(model, optimizer)
        self._strength = strength
        self._fisher: dict[Tensor, Tensor] = {}

    def consolidate(self, loader: Iterable[Any], loss: Callable[[Any], Tensor]) -> None:
        batches = list(loader)
        batch_size = sum(len(targets) for _, targets in batches) / len(batches)
        for weight, fisher in self._anchor(batches, loss).items():
            self._fisher[weight] = self._fisher.get(weight, 0) + fisher / batch_size

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for weight, fisher in self._fisher.items():
            if weight.grad is not None:
                weight.grad.addcmul_(fisher, weight - self._anchors[weight], value=self._strength)
        self.optimizer.step()


class Freezing(Unprotected):
    """Fixes the weights with at least `threshold` of their tensor's largest Fisher information.

    At 0, that is every weight that a task has used.
    """

    def __init__(self, model: nn.Module, optimizer: Optimizer, threshold: float) -> None:
        super().__init__(model, optimizer)
        self._threshold = threshold
        self._is_frozen: dict[Tensor, Tensor] = {}

    def consolidate(self, loader: Iterable[Any], loss: Callable[[Any], Tensor]) -> None:
        for weight, fisher in self._anchor(loader, loss).items():
            is_important = fisher >= self._threshold * fisher.max()
            self._is_frozen[weight] = self._is_frozen.get(weight, is_important) | is_important

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self.optimizer.step()
        for weight, is_frozen in self._is_frozen.items():
            torch.where(is_frozen, self._anchors[weight], weight, out=weight)
