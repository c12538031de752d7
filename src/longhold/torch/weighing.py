"""Finding a batch's predictions, and how much each weighs in its loss.

The pull is added to the loss's gradient, so it must share its scale: a sum or a mean, a term with a
small factor, an absolute error in metres or in millimetres.
"""

from collections.abc import Sequence
from contextlib import suppress

import torch
from torch import Tensor
from torch.nn import functional

from longhold.torch.observing import LossCall, Observer
from longhold.torch.predictions import BinaryChances, BinaryLogits, LogChances, Logits, Prediction
from longhold.torch.tensors import precise, random_signs

_LOG_TOLERANCE = 0.01  # above the rounding of bfloat16
_BINARY = {
    functional.binary_cross_entropy: BinaryChances,
    functional.binary_cross_entropy_with_logits: BinaryLogits,
}


def find_predictions(loss: Tensor, seen: Observer, outputs: Sequence[Tensor]) -> list[Prediction]:
    """From PyTorch's loss functions, or else from `log_softmax`, or else the model's outputs."""

    def counts(term: Tensor) -> bool:  # a loss that is only logged does not
        [slopes] = torch.autograd.grad(loss.mean(), term, retain_graph=True, allow_unused=True)
        return slopes is not None

    return (
        [
            _of_call(loss, call)
            for call in seen.losses
            if call.values.numel() and counts(call.result)
        ]
        or [_of_log_chances(loss, values) for values in seen.log_chances if counts(values)]
        or [_of_numbers(loss, values, 1) for values in outputs]
    )


def _of_call(loss: Tensor, call: LossCall) -> Prediction:
    if call.function is functional.cross_entropy:
        return _of_logits(loss, call)
    if call.function in _BINARY:
        return _of_binary(loss, call)
    if call.function in (functional.nll_loss, functional.kl_div):
        return _of_log_chances(loss, call.values)
    return _of_numbers(loss, call.values, _factor(loss, call, call.values.numel()))


def _of_logits(loss: Tensor, call: LossCall) -> Logits:
    _, logits, targets, options, _ = call
    axis = min(1, logits.ndim - 1)
    if targets.shape == logits.shape:  # probabilities
        has_label = targets.sum(axis) > 0
    else:
        has_label = targets != options["ignore_index"]
    n_labels = max(int(has_label.sum()), 1)
    weight = _factor(loss, call, n_labels) * has_label.numel() / n_labels
    kind = LogChances if _misfit_as_logs(logits, axis) < _LOG_TOLERANCE else Logits
    return kind(logits, _rounded(weight), axis, has_label)


def _of_binary(loss: Tensor, call: LossCall) -> BinaryLogits:
    """A row counts as the sum over its answers, as a row of cross-entropy covers all classes."""
    n_answers = call.values.shape[1] if call.values.ndim > 1 else 1
    weight = _factor(loss, call, call.values.numel()) / n_answers
    return _BINARY[call.function](call.values, _rounded(weight))


def _of_log_chances(loss: Tensor, values: Tensor) -> LogChances:
    """The loss falls by a row's weight times its target probabilities, which sum to 1."""
    axis = min(range(values.ndim), key=lambda i: _misfit_as_logs(values, i))
    weights = _slopes(loss, values).abs().sum(axis)
    has_label = weights > 0
    weight = float(weights.sum()) * has_label.numel() / max(int(has_label.sum()), 1)
    return LogChances(values, _rounded(weight), axis, has_label)


def _of_numbers(loss: Tensor, values: Tensor, weight_if_flat: float) -> Prediction:
    """By the loss's curvature. One made of straight pieces bends over the predictions' spread."""
    slopes = _slopes(loss, values, is_differentiable=True)
    signs = random_signs(values, torch.Generator().manual_seed(0))
    weight = 0.0
    with suppress(RuntimeError):  # there is no second derivative
        [bends] = torch.autograd.grad((slopes * signs).sum(), values, retain_graph=True)
        weight = abs(float(precise(bends * signs).sum())) / 2
    if not weight:
        numbers = precise(values.detach())
        spread = numbers.std(correction=0) or numbers.abs().mean()
        weight = float(slopes.detach().abs().sum() / spread)
    return Prediction(values, _rounded(weight if 0 < weight < torch.inf else weight_if_flat))


def _misfit_as_logs(values: Tensor, axis: int) -> float:
    """0 for logarithms of probabilities."""
    return float(precise(values.detach()).logsumexp(axis).abs().mean())


def _factor(loss: Tensor, call: LossCall, n_terms: int) -> float:
    """How many times the mean of the call's terms the loss holds."""
    factor = float(_slopes(loss, call.result).abs().sum())
    return factor * n_terms if call.options["reduction"] == "sum" else factor


def _slopes(loss: Tensor, of: Tensor, is_differentiable: bool = False) -> Tensor:
    [slopes] = torch.autograd.grad(
        loss.mean(), of, retain_graph=True, create_graph=is_differentiable, materialize_grads=True
    )
    return precise(slopes)


def _rounded(weight: float) -> float:
    """So that two spellings of one loss give the same memory, whatever their rounding errors."""
    return float(f"{weight:.2g}")
