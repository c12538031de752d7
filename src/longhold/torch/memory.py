"""All that the optimiser remembers, by the names of the parameters."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from longhold.torch.diagonal import DiagonalEvidence, DiagonalMemory
from longhold.torch.layers import LayerEvidence, LayerMemory
from longhold.torch.tensors import all_finite, fits_in, grown


class Findings(NamedTuple):
    """The evidence of one task, in a form that can travel between processes."""

    layers: dict[str, LayerEvidence]  # by the weight
    biases: dict[str, str | None]  # likewise
    diagonals: dict[str, DiagonalEvidence]
    normalisers: set[str]
    fragility: float
    n_batches: int


@dataclass(frozen=True)
class Memory:
    """Each change makes a new memory, so an error on the way leaves the old one whole."""

    layers: dict[str, LayerMemory] = field(default_factory=dict)
    biases: dict[str, str | None] = field(default_factory=dict)
    diagonals: dict[str, DiagonalMemory] = field(default_factory=dict)
    anchors: dict[str, Tensor] = field(default_factory=dict)  # the values at the last task's end
    normalisers: tuple[str, ...] = ()  # the modules whose running statistics are held
    fragility: float = 0.0  # the greatest of any task

    @property
    def protected(self) -> set[str]:
        return {*self.layers, *filter(None, self.biases.values()), *self.diagonals}

    def including(self, task: Findings, rank: int) -> "Memory":
        if not task.n_batches:
            raise ValueError("the loader is empty, so there is nothing to consolidate")
        for name, sums in [*task.layers.items(), *task.diagonals.items()]:
            if not all_finite(value for value in sums if isinstance(value, Tensor)):
                raise ValueError(f"the inputs or the gradient of {name!r} are not finite")

        # What ran without affecting the loss, such as another task's head, stays free.
        used = {name: sums for name, sums in task.layers.items() if sums.n_batches}
        felt = {name: sums for name, sums in task.diagonals.items() if sums.fisher.any()}
        if not used and not felt:
            raise ValueError("the loss depends on no parameter, so there is nothing to consolidate")

        layers, diagonals = dict(self.layers), dict(self.diagonals)
        for name, inputs in used.items():
            layer = LayerMemory.of(inputs, task.biases[name] is not None, rank)
            layers[name] = layers[name].plus(layer, rank) if name in layers else layer
        for name, gradients in felt.items():
            diagonal = DiagonalMemory.of(gradients)
            diagonals[name] = diagonals[name].plus(diagonal) if name in diagonals else diagonal
        biases = self.biases | {name: task.biases[name] for name in used}
        normalisers = tuple(sorted({*self.normalisers, *task.normalisers}))
        fragility = max(self.fragility, task.fragility)
        return Memory(layers, biases, diagonals, {}, normalisers, fragility)

    def renamed(self, names: Mapping[str, str]) -> "Memory":
        """Without the parameters that have no new name."""

        def moved(values: dict[str, Any]) -> dict[str, Any]:
            return {names[name]: value for name, value in values.items() if name in names}

        layers, biases = moved(self.layers), moved(self.biases)
        for weight, bias in biases.items():
            biases[weight] = names.get(bias)
            if bias and bias not in names:
                layers[weight] = replace(layers[weight], factor=layers[weight].factor[:, :, :-1])
        diagonals, anchors = moved(self.diagonals), moved(self.anchors)
        return replace(self, layers=layers, biases=biases, diagonals=diagonals, anchors=anchors)

    def resized(self, name: str, old_shape: torch.Size, parameter: Tensor) -> "Memory":
        """For a parameter that has grown. Its new entries have no importance yet."""
        change = f"{name!r} went from the shape {tuple(old_shape)} to {tuple(parameter.shape)}"
        if not fits_in(old_shape, parameter.shape):
            raise ValueError(f"{change}; a parameter can only grow")
        layers, diagonals, anchors = dict(self.layers), dict(self.diagonals), dict(self.anchors)
        if layer := layers.get(name):
            if old_shape[1:] != parameter.shape[1:] or len(layer.factor) > 1:
                raise ValueError(f"{change}; a consolidated layer can only gain ungrouped outputs")
            # New classes must stay quiet on old inputs, so they are held like the other outputs.
            filling = layer.sensitivity.mean().repeat(len(parameter))
            layers[name] = replace(layer, sensitivity=grown(layer.sensitivity, filling))
        if name in diagonals:
            old = vars(diagonals[name]).values()
            diagonals[name] = DiagonalMemory(*(grown(t, t.new_zeros(parameter.shape)) for t in old))
        if name in anchors:
            anchors[name] = grown(anchors[name], parameter.detach().clone())
        # The old tasks showed none of a readout's new classes.
        fragility = 1.0 if layer and layer.is_readout else self.fragility
        return replace(
            self, layers=layers, diagonals=diagonals, anchors=anchors, fragility=fragility
        )

    def as_plain(self) -> dict[str, Any]:
        """A copy made of what `torch.load(weights_only=True)` accepts."""
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Memory":
        copy = asdict(cls(**plain))
        layers = {name: LayerMemory(**layer) for name, layer in copy["layers"].items()}
        diagonals = {name: DiagonalMemory(**each) for name, each in copy["diagonals"].items()}
        return replace(cls(**copy), layers=layers, diagonals=diagonals)
