"""Holding the running statistics of normalisation layers, which no optimiser's step controls."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn


def tracks_statistics(module: nn.Module) -> bool:
    return getattr(module, "running_mean", None) is not None


class HeldStatistics:
    """While this lives, its layers normalise by their stored statistics in training too.

    If they merely stopped updating them, a new task would be trained with one normalisation and
    tested with another.
    """

    def __init__(self) -> None:
        self._hooks: dict[nn.Module, list[Any]] = {}

    def hold(self, layers: Iterable[nn.Module]) -> None:
        """These layers and no others."""
        wanted = set(layers)
        if wanted == self._hooks.keys():
            return
        self._release()
        for layer in wanted:
            switch = _ModeSwitch()
            self._hooks[layer] = [
                layer.register_forward_pre_hook(switch.enter),
                layer.register_forward_hook(switch.leave, always_call=True),
            ]
        torch.compiler.reset()  # code that is already compiled does not notice new hooks

    def _release(self) -> None:
        for hooks in self._hooks.values():
            for hook in hooks:
                hook.remove()
        self._hooks.clear()

    __del__ = _release


class _ModeSwitch:
    """Evaluation mode for the length of a call."""

    def __init__(self, is_on: bool = True) -> None:
        self._is_on, self._has_switched = is_on, False

    def enter(self, layer: nn.Module, *_: Any) -> None:
        self._has_switched = self._is_on and layer.training
        if self._has_switched:
            layer.training = False

    def leave(self, layer: nn.Module, *_: Any) -> None:
        if self._has_switched:
            layer.training = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _ModeSwitch, (False,)  # a copy of the model has no optimiser to release it
