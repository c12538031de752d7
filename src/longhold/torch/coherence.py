"""How far the memory understates the damage of a change, and so how much harder to pull.

The memory charges each unit for its own effect on the predictions. But a gradient moves all the
units, layers and tokens towards the same few outputs, so their effects add up before they are
squared. The shortfall is tens of times in a small network, and thousands in a transformer.

It is measured with probes: gradients of the predictions times noise, each from its own rows. One
probe stands for a new task's gradient, and gives the change that the memory would allow. The mean
square of that change's product with the other probes is its true damage.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from longhold.torch.tensors import dense

N_PROBES = 16
MOST_BATCHES = 32  # that go into the probes
MOST_ENTRIES = 2**19  # of a matrix; in a larger one, evenly spaced rows stand for the others
DAMPING = 0.1  # of the mean sensitivity, so that the least sensitive units do not decide the change


class Elastic(Protocol):
    def yielding(self, gradients: Tensor, stride: int) -> tuple[Tensor, float]:
        """The change that each gradient would bring about, and the damage charged for them all.

        The gradients are stacked, and have one row in every `stride` of the parameter's.
        """


class Damage(NamedTuple):
    measured: float  # a parameter's share of what a change to several does
    charged: float


class Probes:
    """Sums of gradients, which are dealt out in turn. They wait on the CPU, to spare a device."""

    def __init__(self) -> None:
        self._sums: dict[Tensor, Tensor] = {}  # a stack for each parameter
        self._n_dealt = 0
        self._n_batches = 0.0

    def add(self, gradients: Iterable[tuple[Tensor, Tensor | None]], share: float) -> None:
        """Each parameter's gradient from this share of a batch's rows."""
        for parameter, gradient in gradients:
            if gradient is not None and not gradient.is_complex():
                rows = torch.atleast_1d(dense(gradient))[:: _stride(parameter)].cpu()
                if parameter not in self._sums:
                    shape = N_PROBES, *rows.shape
                    self._sums[parameter] = rows.new_zeros(shape, dtype=torch.bfloat16)
                self._sums[parameter][self._n_dealt % N_PROBES] += rows
        self._n_dealt += 1
        self._n_batches += share

    def damages(
        self, memories: Mapping[str, Elastic], parameters: Mapping[str, Tensor]
    ) -> dict[str, Damage]:
        """Of a change to all that these memories protect, summed over the probes."""
        products, charges = {}, {}
        for name, memory in memories.items():
            if (sums := self._sums.get(parameters[name])) is not None:
                probes, stride = sums.float(), _stride(parameters[name])
                changes, charge = memory.yielding(probes, stride)
                with torch.autocast("cpu", enabled=False):
                    pairs = changes.flatten(1).float() @ probes.flatten(1).T
                products[name] = stride * pairs.double().fill_diagonal_(0)
                charges[name] = stride * charge
        together = sum(products.values())
        other_batches = self._n_batches * (1 - 1 / N_PROBES)
        return {
            name: Damage(float((own * together).sum()), charges[name] * other_batches)
            for name, own in products.items()
        }


def coherences(names: Iterable[str], reports: Sequence[Mapping[str, Damage]]) -> dict[str, float]:
    """From every process. One parameter's ratio is noisy, so it may only raise the whole's."""
    whole = _ratio([damage for report in reports for damage in report.values()])
    return {
        name: max(1, whole, _ratio([report[name] for report in reports if name in report]))
        for name in names
    }


def _ratio(damages: Sequence[Damage]) -> float:
    charged = sum(damage.charged for damage in damages)
    return sum(damage.measured for damage in damages) / charged if charged > 0 else 0


def _stride(parameter: Tensor) -> int:
    return math.ceil(parameter.numel() / MOST_ENTRIES) if parameter.ndim == 2 else 1
