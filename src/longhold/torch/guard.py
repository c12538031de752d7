"""What happens around one step of the inner optimiser."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from longhold.torch.caution import Caution, choose_caution
from longhold.torch.diagonal import DiagonalFilter, filter_steps, pull_gradients
from longhold.torch.inner import slow_step
from longhold.torch.layers import LayerFilter, restrain_steps, steer_gradients
from longhold.torch.memory import Memory


class Guard(NamedTuple):
    """A memory, made ready for the parameters that have a gradient."""

    anchors: dict[Tensor, Tensor]
    layers: list[LayerFilter]
    diagonals: list[DiagonalFilter]

    def steer(self) -> None:
        pull_gradients(self.diagonals, self.anchors)
        if self.layers:
            steer_gradients(self.layers, self.anchors)

    @contextmanager
    def restraining(self, stable_pull: float | None) -> Iterator[None]:
        """Filter what the block does to the weights, or undo it if the block fails."""
        before = {weight: weight.clone() for weight in self.anchors}
        try:
            yield
        except BaseException:
            for weight, value in before.items():
                weight.copy_(value)
            raise
        if self.diagonals:
            filter_steps(self.diagonals, before)
        if stable_pull is not None:
            for weight, pull in self._pulls():
                slow_step(weight, before[weight], pull, stable_pull)
        elif self.layers:
            restrain_steps(self.layers, before)

    def _pulls(self) -> Iterator[tuple[Tensor, Tensor]]:
        for layer in self.layers:
            yield from zip(layer.parts, layer.pulls, strict=True)
        yield from ((each.weight, each.pull) for each in self.diagonals if each.pull is not None)

    @contextmanager
    def centred(self, decaying: Iterable[Tensor]) -> Iterator[None]:
        """Measure weights from their anchors, so that any kind of decay draws them there."""
        weights = [weight for weight in decaying if weight in self.anchors]
        anchors = [self.anchors[weight] for weight in weights]
        if weights:
            torch._foreach_sub_(weights, anchors)
        yield
        if weights:
            torch._foreach_add_(weights, anchors)


class Guards:
    """Makes each filter once, though the parameters that move may differ from step to step."""

    def __init__(
        self, memory: Memory, parameters: Mapping[str, Tensor], stiffness: float, threshold: float
    ) -> None:
        self._memory, self._stiffness, self._threshold = memory, stiffness, threshold
        protected = memory.protected
        self._parameters = {name: p for name, p in parameters.items() if name in protected}
        self._layers: dict[tuple[tuple[str, ...], Caution], LayerFilter] = {}
        self._diagonals: dict[tuple[str, Caution], DiagonalFilter] = {}
        self._last: tuple[list[str], Guard] = ([], Guard({}, [], []))

    def for_this_step(self) -> Guard:
        moving = [name for name, p in self._parameters.items() if p.grad is not None]
        if moving != self._last[0]:
            self._last = moving, self._make({name: self._parameters[name] for name in moving})
        return self._last[1]

    def _make(self, moving: dict[str, Tensor]) -> Guard:
        memory, guard = self._memory, Guard({}, [], [])
        is_readout_moving = any(memory.layers[n].is_readout for n in moving if n in memory.layers)
        caution = choose_caution(self._stiffness, memory.fragility.value, is_readout_moving)
        for name, parameter in moving.items():
            # What was frozen has no anchor yet, and has not moved since.
            anchor = memory.anchors[name] if name in memory.anchors else parameter.clone()
            guard.anchors[parameter] = memory.anchors[name] = anchor.to(parameter)
            if diagonal := memory.diagonals.get(name):
                if (name, caution) not in self._diagonals:
                    made = diagonal.filter_for(parameter, self._threshold, caution)
                    self._diagonals[name, caution] = made
                guard.diagonals.append(self._diagonals[name, caution])
        for weight, layer in memory.layers.items():
            if names := tuple(n for n in (weight, memory.biases[weight]) if n and n in moving):
                if (names, caution) not in self._layers:
                    parts = [moving[name] for name in names]
                    self._layers[names, caution] = layer.filter_for(parts, caution)
                guard.layers.append(self._layers[names, caution])
        return guard
