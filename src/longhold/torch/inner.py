"""What has to be known about the inner optimiser, beyond its `step`."""

import inspect
import math

import torch
from torch import Tensor
from torch.optim import Optimizer

from longhold.torch.tensors import grown

_LEAST_FRICTION = 0.01  # so that a momentum of 1 does not stop every weight


def stable_pull(optimizer: Optimizer) -> float | None:
    """A stronger pull would make plain descent overshoot the anchors, and then diverge.

    There is no such limit for Adam and its kind, which rescale each entry.
    """
    if not isinstance(optimizer, torch.optim.SGD | torch.optim.ASGD):
        return None
    limits = [
        max(1 - group.get("momentum", 0), _LEAST_FRICTION) / float(group["lr"])
        for group in optimizer.param_groups
        if group["lr"]
    ]
    return min(limits, default=math.inf)


def slow_step(weight: Tensor, before: Tensor, pull: Tensor, limit: float) -> None:
    """Where the pull is above the limit, the weight slows down but settles in the same place.

    Scaling its gradient instead would leave a momentum that is too large when the step size rises.
    """
    share = (limit / pull).clamp_(max=1)
    torch.addcmul(before, weight.sub_(before), share, out=weight)  # `lerp` broadcasts slowly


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
