"""The layer form: a full covariance over the inputs of a linear or convolution layer.

Moving the weights from their anchor by `D` moves the layer's outputs on old inputs `x` by `D x`.
With `H` the sum over tasks of the mean of `x x'`, each in units of its variance, and `S` how much
each output matters, the damage is about `trace(S D H D')`. A step is

    gradient = (gradient + stiffness * S D H) @ inverse(I + H / gradient_noise)
    W = old + (inner step - old) @ inverse(I + H / step_noise)

The first line is the Kalman update of a Gaussian posterior. The second is only for an optimiser
like Adam, which rescales each entry and so turns the step back towards the old inputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from longhold.torch.caution import Caution
from longhold.torch.coherence import DAMPING
from longhold.torch.gains import Gain
from longhold.torch.spectra import Spectrum

STEP_RANK = 32  # the pull is enough to hold the weaker directions
LEAST_VARIANCE = 1e-4  # relative to the mean square, for inputs that are constant


class LayerEvidence(NamedTuple):
    """Sums over one task's rows of a layer's inputs, each with a 1 appended if there is a bias."""

    sketch: Tensor  # (groups, width, columns) of x x'
    total: Tensor  # (groups, width)
    squares: Tensor  # (groups, width)
    n_rows: int
    sensitivity: Tensor  # (outputs,) squared gradients, summed over the batches that have any
    n_batches: int
    n_last: int  # batches in which it was the last layer to affect the loss


class LayerFilter(NamedTuple):
    """A memory, made ready for those of the layer's parameters that can move."""

    parts: list[Tensor]
    pulls: list[Tensor]  # multiply each part's distance from its anchor
    gradient_gain: Gain
    step_gain: Gain


@dataclass
class LayerMemory:
    """What all tasks so far need of one layer. Its size does not depend on their number."""

    factor: Tensor  # with `floor`, the spectrum of H
    floor: float
    sensitivity: Tensor  # (outputs,) the mean of S over the tasks, times the inputs' variance
    n_tasks: int
    is_readout: bool

    @classmethod
    def of(cls, evidence: LayerEvidence, has_bias: bool, rank: int) -> "LayerMemory":
        sketch, mean, squares = (sums.double() / evidence.n_rows for sums in evidence[:3])
        inputs = slice(-1 if has_bias else None)
        variance = (squares - mean.square())[:, inputs].mean(1)
        unit = torch.maximum(variance, LEAST_VARIANCE * squares[:, inputs].mean(1))
        unit = torch.where(unit > 0, unit, 1)
        trace = float((squares.sum(1) / unit).mean())
        factor, floor = Spectrum.from_sketch(sketch / unit[:, None, None], trace, rank)
        sensitivity = evidence.sensitivity.view(len(unit), -1) * unit[:, None]
        sensitivity = sensitivity.flatten().float() / evidence.n_batches
        return cls(factor.float(), floor, sensitivity, 1, evidence.n_last > 0)

    def plus(self, other: "LayerMemory", rank: int) -> "LayerMemory":
        factor, floor = self._information().plus(other._information(), rank)
        n_tasks = self.n_tasks + other.n_tasks
        sensitivity = self.sensitivity.cpu().lerp(other.sensitivity, other.n_tasks / n_tasks)
        is_readout = self.is_readout or other.is_readout
        return LayerMemory(factor.float(), floor, sensitivity, n_tasks, is_readout)

    def yielding(self, gradients: Tensor, stride: int) -> tuple[Tensor, float]:
        changes = gradients.clone()
        gain = Gain(self._information_on([changes[0]]), 1, [changes[0]])
        for change in changes:
            gain.apply_([change])
        sensitivity = _by_output(self.sensitivity[::stride], changes[0])
        softness = 1 / (sensitivity + DAMPING * self.sensitivity.mean())
        times_information = softness * (gradients - changes)  # `H` times the gain is `I` less it
        changes *= softness
        return changes, float((sensitivity * changes * times_information).sum())

    def filter_for(self, parts: list[Tensor], caution: Caution) -> LayerFilter:
        moving = self._information_on(parts)
        leading = moving.truncated(STEP_RANK)
        floor = 0 if self.is_readout else caution.layer_floor * self.sensitivity.mean()
        pull = (self.sensitivity + floor) * (caution.stiffness * caution.gradient_noise)
        return LayerFilter(
            parts,
            [_by_output(pull.to(part), part) for part in parts],
            Gain(moving, caution.gradient_noise, parts),
            Gain(Spectrum(leading.factor, 0), caution.step_noise + leading.floor, parts),
        )

    def _information_on(self, parts: list[Tensor]) -> Spectrum:
        """`parts` is the weight, the bias, or both: a frozen one cannot make up for the other."""
        factor, floor = self._information()
        width = sum(part[0].numel() for part in parts)
        columns = factor[:, :, :width] if parts[0].ndim > 1 else factor[:, :, -1:]
        return Spectrum(columns, floor).truncated(factor.shape[1])

    def _information(self) -> Spectrum:
        return Spectrum(self.factor.cpu().double(), self.floor)


def steer_gradients(filters: Sequence[LayerFilter], anchors: Mapping[Tensor, Tensor]) -> None:
    """`H` times the gain is a multiple of `I` minus the gain, so one product serves both terms."""
    weights = [part for each in filters for part in each.parts]
    gradients: list[Any] = [weight.grad for weight in weights]
    pulls = torch._foreach_sub(weights, [anchors[weight] for weight in weights])
    torch._foreach_mul_(pulls, [pull for each in filters for pull in each.pulls])
    torch._foreach_sub_(gradients, pulls)
    for each in filters:
        each.gradient_gain.apply_([part.grad for part in each.parts])
    torch._foreach_add_(gradients, pulls)


def restrain_steps(filters: Sequence[LayerFilter], before: Mapping[Tensor, Tensor]) -> None:
    weights = [part for each in filters for part in each.parts]
    starts = [before[weight] for weight in weights]
    torch._foreach_sub_(weights, starts)
    for each in filters:
        each.step_gain.apply_(each.parts)
    torch._foreach_add_(weights, starts)


def _by_output(values: Tensor, part: Tensor) -> Tensor:
    return values.view(-1, *[1] * (part.ndim - 1))
