"""Small operations on parameters and their gradients."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor


def dense(tensor: Any) -> Tensor:
    return tensor if tensor.layout == torch.strided else tensor.to_dense()


def precise(tensor: Tensor) -> Tensor:
    """In float32 at least."""
    return tensor if tensor.dtype.itemsize >= 4 else tensor.float()


def random_signs(like: Tensor, generator: torch.Generator) -> Tensor:
    bits = torch.randint(2, like.shape, generator=generator, dtype=torch.int8, device="cpu")
    return (2 * bits.to(like.device) - 1).to(like.dtype)


def grown(tensor: Tensor, filling: Tensor) -> Tensor:
    """`filling`, with `tensor` written over its leading corner."""
    filling[corner(tensor)] = tensor.to(filling)
    return filling


def corner(tensor: Tensor) -> tuple[slice, ...]:
    return tuple(map(slice, tensor.shape))


def fits_in(small: Sequence[int], large: Sequence[int]) -> bool:
    return len(small) == len(large) and all(a <= b for a, b in zip(small, large, strict=True))


def all_finite(tensors: Iterable[Tensor]) -> bool:
    """One fast pass and one wait for the device, unless a total is not finite."""
    values = [t.coalesce().values() if t.is_sparse else t for t in tensors]
    total = sum(abs(t.sum().item()) for t in values if t.is_cpu)
    if elsewhere := [t for t in values if not t.is_cpu]:
        norms = [norm.to(elsewhere[0].device) for norm in torch._foreach_norm(elsewhere)]
        total += torch.stack(norms).sum().item()
    # A total can overflow where no term does.
    return math.isfinite(total) or all(t.isfinite().all() for t in values)


def has_finite_gradients(parameters: Iterable[Tensor]) -> bool:
    return all_finite(parameter.grad for parameter in parameters if parameter.grad is not None)
