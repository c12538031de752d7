"""The loss that `consolidate` assumes, and the noise by which it finds the Fisher information."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

_ADVICE = "pass consolidate(loader, loss=lambda batch: ...) with your own forward pass and loss"


def usual_loss(model: nn.Module, batch: Any) -> Tensor:
    """Cross-entropy for class numbers, or else squared error. A mapping goes in as keywords."""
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
        return mse_loss(outputs, targets.reshape(outputs.shape).to(outputs.dtype))
    if not targets.is_floating_point():
        if outputs.shape[:-1] == targets.shape:
            return cross_entropy(outputs.reshape(-1, outputs.shape[-1]), targets.flatten().long())
        if outputs.shape[:1] + outputs.shape[2:] == targets.shape:
            return cross_entropy(outputs, targets.long())
    raise ValueError(
        f"outputs of shape {tuple(outputs.shape)} do not fit targets of shape "
        f"{tuple(targets.shape)} and type {targets.dtype}; {_ADVICE}"
    )


def random_signs(like: Tensor, generator: torch.Generator) -> Tensor:
    bits = torch.randint(2, like.shape, generator=generator, dtype=torch.int8, device="cpu")
    return (2 * bits.to(like.device) - 1).to(like.dtype)


def class_axis(logits: Tensor) -> int:
    return min(1, logits.ndim - 1)


def label_noise(logits: Tensor, signs: Tensor) -> Tensor:
    """Noise with the covariance that the logits' gradient has if the model draws the labels.

    Drawing real labels would leave almost every row of a confident model with no gradient.
    """
    chances = logits.detach().float().softmax(class_axis(logits))
    noise = chances.sqrt() * signs
    return (noise - chances * noise.sum(class_axis(logits), keepdim=True)).to(logits.dtype)


def _moved(value: Any, device: torch.device) -> Any:
    return value.to(device) if isinstance(value, Tensor) else value
