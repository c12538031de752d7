"""Names for parameters, and who inherits a name's memory when the model changes."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.parallel import DataParallel, DistributedDataParallel

from longhold.torch.tensors import corner, fits_in

_OUTSIDE = "optimizer parameter "  # the start of the name of one that is not the model's


def unwrapped(model: nn.Module) -> nn.Module:
    """Without the wrappers for parallelism and compilation, which would change every name."""
    if isinstance(model, DataParallel | DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if hasattr(model, "_orig_mod") else model  # type: ignore[arg-type]


def named_modules(model: nn.Module) -> dict[str, nn.Module]:
    return {_plain(name): module for name, module in model.named_modules()}


def named_parameters(model: nn.Module, optimised: Sequence[Tensor]) -> dict[str, Tensor]:
    """The model's parameters, and any others that the optimiser holds."""
    names: dict[Tensor, str] = {p: f"{_OUTSIDE}{i}" for i, p in enumerate(optimised)}
    names |= {parameter: _plain(name) for name, parameter in model.named_parameters()}
    return {
        name: parameter
        for parameter, name in names.items()
        if (parameter.is_floating_point() or parameter.is_complex())
        and not nn.parameter.is_lazy(parameter)
    }


def heirs(old: Mapping[str, Tensor], new: Mapping[str, Tensor]) -> dict[str, str]:
    """The new name for each old one whose parameter lives on, itself or in a larger copy."""
    new_names = {parameter: name for name, parameter in new.items()}
    found = {}
    for name, parameter in old.items():
        own_name = new_names.get(parameter)
        has_left = own_name is None or own_name.startswith(_OUTSIDE)
        if has_left and name in new and _extends(new[name], parameter):
            found[name] = name
        elif own_name is not None:
            found[name] = own_name
    return found


def _extends(new: Tensor, old: Tensor) -> bool:
    return fits_in(old.shape, new.shape) and torch.equal(new[corner(old)], old.to(new))


def _plain(name: str) -> str:
    return ".".join(part for part in name.split(".") if part != "_orig_mod")
