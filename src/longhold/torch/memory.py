"""All that the optimiser remembers, by the names of the parameters."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from longhold.torch.diagonal import DiagonalEvidence, DiagonalMemory
from longhold.torch.fragility import Fragility
from longhold.torch.layers import LayerEvidence, LayerMemory
from longhold.torch.tensors import all_finite, fits_in, grown


class Findings(NamedTuple):
    """The evidence of one task, in a form that can travel between processes."""

    layers: dict[str, LayerEvidence]  # by the weight
    biases: dict[str, str | None]  # likewise
    diagonals: dict[str, DiagonalEvidence]
    normalisers: set[str]
    fragility: Fragility
    n_batches: int


@dataclass(frozen=True)
class Memory:
    """Each change makes a new memory, so an error on the way leaves the old one whole."""

    layers: dict[str, LayerMemory] = field(default_factory=dict)
    biases: dict[str, str | None] = field(default_factory=dict)
    diagonals: dict[str, DiagonalMemory] = field(default_factory=dict)
    anchors: dict[str, Tensor] = field(default_factory=dict)  # the values at the last task's end
    normalisers: tuple[str, ...] = ()  # the modules whose running statistics are held
    fragility: Fragility = field(default_factory=Fragility)

    @property
    def protected(self) -> set[str]:
        return {*self.layers, *filter(None, self.biases.values()), *self.diagonals}

    @classmethod
    def of(cls, task: Findings, rank: int) -> "Memory":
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

        biases = {name: task.biases[name] for name in used}
        layers = {n: LayerMemory.of(sums, biases[n] is not None, rank) for n, sums in used.items()}
        diagonals = {name: DiagonalMemory.of(sums) for name, sums in felt.items()}
        return cls(layers, biases, diagonals, {}, tuple(sorted(task.normalisers)), task.fragility)

    @property
    def body(self) -> dict[str, LayerMemory | DiagonalMemory]:
        """All but the readouts, whose effect on the predictions is known exactly."""
        readouts = {name for name, layer in self.layers.items() if layer.is_readout}
        both = self.diagonals | self.layers
        return {name: each for name, each in both.items() if name not in readouts}

    def stiffened(self, factors: Mapping[str, float]) -> "Memory":
        """With these parameters' sensitivities multiplied."""

        def stiffer(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: replace(each, sensitivity=factors.get(name, 1) * each.sensitivity)
                for name, each in by_name.items()
            }

        return replace(self, layers=stiffer(self.layers), diagonals=stiffer(self.diagonals))

    def plus(self, other: "Memory", rank: int) -> "Memory":
        """Without anchors, which are the caller's to set."""
        fragility = self.fragility.plus(other.fragility)
        own, other = self._under(fragility), other._under(fragility)
        layers, diagonals = dict(own.layers), dict(own.diagonals)
        for name, layer in other.layers.items():
            layers[name] = layers[name].plus(layer, rank) if name in layers else layer
        for name, diagonal in other.diagonals.items():
            diagonals[name] = diagonals[name].plus(diagonal) if name in diagonals else diagonal
        normalisers = tuple(sorted({*self.normalisers, *other.normalisers}))
        return Memory(layers, self.biases | other.biases, diagonals, {}, normalisers, fragility)

    def _under(self, fragility: Fragility) -> "Memory":
        """Tasks without classes keep their own pull, though a classifier's fragility scales it."""
        if self.fragility.doubt:
            return self
        return self.stiffened(dict.fromkeys(self.protected, 1 / fragility.value))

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
        fragility = self.fragility
        if layer and layer.is_readout:
            fragility = replace(fragility, absence=1.0)  # the old tasks showed no new class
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
        fragility = Fragility(**copy["fragility"])
        return replace(cls(**copy), layers=layers, diagonals=diagonals, fragility=fragility)
