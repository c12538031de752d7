"""Telling whether a saved state belongs to this model and this optimiser."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

_FORMAT = 2


def identity(covariance: str, inner: Optimizer, parameters: Mapping[str, Tensor]) -> dict[str, Any]:
    names = {parameter: name for name, parameter in parameters.items()}
    return {
        "format": _FORMAT,
        "covariance": covariance,
        "inner optimizer": type(inner).__name__,
        "groups": [[names.get(p) for p in group["params"]] for group in inner.param_groups],
        "shapes": {name: tuple(parameter.shape) for name, parameter in parameters.items()},
    }


def check_identity(saved: Mapping[str, Any] | None, own: Mapping[str, Any]) -> None:
    if saved is None:
        raise ValueError(
            "this is not the state of a KalmanOptimizer; "
            "a plain optimizer's state goes to optimizer.optimizer.load_state_dict"
        )
    for key in ("format", "covariance", "inner optimizer"):
        if saved.get(key) != own[key]:
            raise ValueError(
                f"the state's {key} is {saved.get(key)!r}, but here it is {own[key]!r}"
            )
    for name, shape in saved["shapes"].items():
        if name not in own["shapes"]:
            raise ValueError(f"the state is from another model: this one has no {name!r}")
        if tuple(shape) != own["shapes"][name]:
            raise ValueError(
                f"the state is from another model: {name!r} has the shape {tuple(shape)} there, "
                f"and {own['shapes'][name]} here"
            )
    if saved["groups"] != own["groups"]:
        raise ValueError(
            "the state is from another model or optimizer: their parameter groups differ"
        )
