"""The diagonal form (Li et al., 2019): an uncertainty for each weight in long-term memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from longhold.compiling import kernel
from longhold.torch.caution import Caution
from longhold.torch.coherence import DAMPING
from longhold.torch.tensors import dense, precise

EPSILON = 1e-8


class DiagonalEvidence(NamedTuple):
    """Sums over one task's batches, each in the shape of the parameter."""

    fisher: Tensor
    absolute_gradient: Tensor
    n_batches: int


class DiagonalFilter(NamedTuple):
    weight: Tensor
    uncertainty: Tensor  # the memory's own, which each step lowers
    is_long_term: Tensor  # 0 or 1
    pull: Tensor | None  # multiplies the distance from the anchor


@dataclass
class DiagonalMemory:
    importance: Tensor  # the largest share of any task's largest Fisher information
    uncertainty: Tensor
    sensitivity: Tensor  # the Fisher information, summed over the tasks

    @classmethod
    def of(cls, evidence: DiagonalEvidence) -> "DiagonalMemory":
        fisher, absolute_gradient, n_batches = evidence
        return cls(fisher / fisher.max(), absolute_gradient / n_batches, fisher / n_batches)

    def plus(self, other: "DiagonalMemory") -> "DiagonalMemory":
        importance = self.importance.to(other.importance)
        uncertainty = self.uncertainty.to(other.uncertainty)
        return DiagonalMemory(
            torch.maximum(importance, other.importance),
            torch.where(other.importance > importance, other.uncertainty, uncertainty),
            self.sensitivity.to(other.sensitivity) + other.sensitivity,
        )

    def yielding(self, gradients: Tensor, stride: int) -> tuple[Tensor, float]:
        sensitivity = torch.atleast_1d(self.sensitivity)[::stride]
        changes = gradients / (sensitivity + DAMPING * self.sensitivity.mean())
        return changes, float((sensitivity * changes * changes).sum())

    def filter_for(self, weight: Tensor, threshold: float, caution: Caution) -> DiagonalFilter:
        self.uncertainty = self.uncertainty.to(precise(weight.abs()))
        is_long_term = (self.importance > threshold).to(self.uncertainty)
        pull = self._pull(caution).to(weight) if caution.stiffness else None
        return DiagonalFilter(weight, self.uncertainty, is_long_term, pull)

    def _pull(self, caution: Caution) -> Tensor:
        is_used = self.sensitivity > 0  # the embedding of a word not yet seen stays free
        floor = caution.diagonal_floor * self.sensitivity.sum() / is_used.sum().clamp(min=1)
        return caution.stiffness * (self.sensitivity + floor * is_used)


def pull_gradients(filters: Sequence[DiagonalFilter], anchors: Mapping[Tensor, Tensor]) -> None:
    """The layer form's pull towards the anchors, for the weights that are outside its layers."""
    for weight, _, _, pull in filters:
        if pull is None or weight.grad is None:
            continue
        force = (weight - anchors[weight]).mul_(pull)
        weight.grad += force.sparse_mask(weight.grad.coalesce()) if weight.grad.is_sparse else force


def filter_steps(filters: Sequence[DiagonalFilter], before: Mapping[Tensor, Tensor]) -> None:
    """Shrink the steps that the weights took from `before`.

    K = P / (P + |gradient|) in long-term memory, and else 1
    w = before + K (w - before),  P = (1 - K) P
    """
    others = []
    for each in filters:
        weight = each.weight
        tensors: list[Any] = [
            weight,
            before[weight],
            weight.grad,
            each.uncertainty,
            each.is_long_term,
        ]
        if all(map(_suits_kernel, tensors)):
            _filter_in_one_pass(*(tensor.numpy().ravel() for tensor in tensors))
        else:
            others.append(each)
    if others:
        _filter_together(others, before)


def _suits_kernel(tensor: Tensor) -> bool:
    is_plain = type(tensor) in (Tensor, nn.Parameter) and tensor.layout == torch.strided
    return is_plain and tensor.is_cpu and tensor.dtype == torch.float32 and tensor.is_contiguous()


@kernel
def _filter_in_one_pass(
    weights: np.ndarray,
    before: np.ndarray,
    gradients: np.ndarray,
    uncertainties: np.ndarray,
    is_long_term: np.ndarray,
) -> None:
    """On a CPU, the time goes into passes over memory."""
    for i in range(len(weights)):
        noise = abs(gradients[i]) + np.float32(EPSILON)
        withheld = is_long_term[i] * noise / (noise + uncertainties[i])  # 1 - K
        uncertainties[i] *= withheld
        weights[i] += withheld * (before[i] - weights[i])


def _filter_together(filters: Sequence[DiagonalFilter], before: Mapping[Tensor, Tensor]) -> None:
    """On a GPU, the time goes into calls."""
    weights, uncertainties, masks, _ = map(list, zip(*filters, strict=True))
    withheld = torch._foreach_abs([precise(dense(weight.grad)) for weight in weights])
    torch._foreach_add_(withheld, EPSILON)
    torch._foreach_div_(withheld, torch._foreach_add(withheld, uncertainties))
    torch._foreach_mul_(withheld, masks)  # which makes it 1 - K
    torch._foreach_mul_(uncertainties, withheld)
    shares = [share.to(weight.dtype) for share, weight in zip(withheld, weights, strict=True)]
    torch._foreach_lerp_(weights, [before[weight] for weight in weights], shares)
