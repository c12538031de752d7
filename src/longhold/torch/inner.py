"""What has to be known about the inner optimiser, beyond its `step`."""

import inspect

import torch
from torch import Tensor
from torch.optim import Optimizer

from longhold.torch.tensors import grown

_LEAST_FRICTION = 0.01  # so that a momentum of 1 does not stop every weight


def is_plain_descent(optimizer: Optimizer) -> bool:
    """It steps along the gradients, whereas Adam and its kind rescale each entry."""
    return isinstance(optimizer, torch.optim.SGD | torch.optim.ASGD)


def stable_pull(optimizer: Optimizer) -> float | None:
    """A stronger pull would make plain descent overshoot the anchors, and then diverge."""
    if not is_plain_descent(optimizer):
        return None
    limits = [
        max(1 - group.get("momentum", 0), _LEAST_FRICTION) / float(group["lr"])
        for group in optimizer.param_groups
        if group["lr"]
    ]
    return min(limits, default=None)


def stable_share(pull: Tensor, limit: float) -> Tensor:
    """Of the whole gradient, so that a weight slows down but still settles in the same place."""
    return (limit / pull).clamp_(max=1)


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
