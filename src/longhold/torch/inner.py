"""What has to be known about the inner optimiser, beyond its `step`."""

import inspect

import torch
from torch import Tensor
from torch.optim import Optimizer

from longhold.torch.tensors import grown


def stable_pull(optimizer: Optimizer) -> float | None:
    """A stronger pull would make plain descent overshoot the anchors, and then diverge."""
    if not isinstance(optimizer, torch.optim.SGD | torch.optim.ASGD):
        return None
    rate = max(float(group["lr"]) for group in optimizer.param_groups)
    return 1 / rate if rate else None


def needs_closure(optimizer: Optimizer) -> bool:
    """As L-BFGS does, which evaluates the model many times in a step."""
    closure = inspect.signature(type(optimizer).step).parameters.get("closure")
    return closure is not None and closure.default is closure.empty


def enlarge_state(optimizer: Optimizer, parameter: Tensor, old_shape: torch.Size) -> None:
    """Pad the moments of a parameter that has grown in place."""
    state = optimizer.state.get(parameter, {})
    for key, value in state.items():
        if isinstance(value, Tensor) and value.shape == old_shape:
            state[key] = grown(value, value.new_zeros(parameter.shape))
