"""The loss that `consolidate` assumes."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

_ADVICE = "pass consolidate(loader, loss=lambda batch: ...) with your own forward pass and loss"


def usual_loss(model: nn.Module, batch: Any) -> Tensor:
    """Cross-entropy for logits, or else squared error. A mapping goes in as keywords."""
    device = next(model.parameters()).device
    if isinstance(batch, Mapping):
        outputs = model(**{name: _moved(value, device) for name, value in batch.items()})
        if getattr(outputs, "loss", None) is None:
            raise ValueError(f"the model returned no `loss` for a batch of keywords; {_ADVICE}")
        return outputs.loss
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        raise ValueError(f"a batch must be a pair (inputs, targets), or else {_ADVICE}")

    outputs, targets = model(_moved(batch[0], device)), torch.as_tensor(batch[1])
    outputs = getattr(outputs, "logits", outputs)
    if not isinstance(outputs, Tensor):
        raise ValueError(f"the model returned a {type(outputs).__name__}, not a tensor; {_ADVICE}")
    targets = targets.to(outputs.device)
    if outputs.numel() == targets.numel():
        targets = targets.reshape(outputs.shape).to(outputs.dtype)
        if _are_binary_logits(outputs, targets):
            return binary_cross_entropy_with_logits(outputs, targets)
        return mse_loss(outputs, targets)
    if not targets.is_floating_point():
        if outputs.shape[:-1] == targets.shape:
            return cross_entropy(outputs.reshape(-1, outputs.shape[-1]), targets.flatten().long())
        if outputs.shape[:1] + outputs.shape[2:] == targets.shape:
            return cross_entropy(outputs, targets.long())
    raise ValueError(
        f"outputs of shape {tuple(outputs.shape)} do not fit targets of shape "
        f"{tuple(targets.shape)} and type {targets.dtype}; {_ADVICE}"
    )


def _are_binary_logits(outputs: Tensor, targets: Tensor) -> bool:
    """Targets of 0 and 1 may have been learned by either loss. The outputs show by which."""
    if not ((targets == 0) | (targets == 1)).all():
        return False
    return bool((outputs.sigmoid() - targets).square().sum() < (outputs - targets).square().sum())


def _moved(value: Any, device: torch.device) -> Any:
    return value.to(device) if isinstance(value, Tensor) else value
