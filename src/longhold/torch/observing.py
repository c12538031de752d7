"""Watching a forward pass for linear maps, convolutions and losses.

It is the calls that are watched, not the modules. A module's type does not say how its weight is
used: attention never calls its `out_proj`, and a tied weight is also an embedding.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear, log_softmax
from torch.overrides import TorchFunctionMode

from longhold.torch.patches import convolution_rows, linear_rows
from longhold.torch.tensors import precise

_LAYERS = (linear, torch.conv1d, torch.conv2d, torch.conv3d)
_LOG_SOFTMAXES = (log_softmax, torch.log_softmax, Tensor.log_softmax)
_ARGUMENTS = ("input", "weight", "bias", "stride", "padding", "dilation", "groups")


class LayerCall(NamedTuple):
    weight: Tensor
    alias: Tensor  # of the weight, in this call alone
    output: Tensor


class LossCall(NamedTuple):
    function: Callable[..., Tensor]
    values: Tensor  # an alias of the first argument, in this call alone
    targets: Tensor
    options: Mapping[str, Any]
    result: Tensor


class Observer(TorchFunctionMode):
    """Hands each layer's inputs to `take_rows`, and runs the layer on aliases of its parameters.

    A gradient that still reaches such a parameter has therefore come from some other use of it.
    """

    def __init__(
        self,
        parameters: Collection[Tensor],
        biases: dict[Tensor, Tensor | None],
        take_rows: Callable[[Tensor, Tensor], None],
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self._parameters, self._biases = parameters, biases
        self._take_rows, self._generator = take_rows, generator
        self.calls: list[LayerCall] = []
        self.losses: list[LossCall] = []
        self.log_chances: list[Tensor] = []

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func in _LAYERS:
            return self._run_layer(func, **dict(zip(_ARGUMENTS, args, strict=False)), **kwargs)
        if "reduction" in kwargs and args and getattr(args[0], "requires_grad", False):
            values = args[0].view_as(args[0])
            result = func(values, *args[1:], **kwargs)
            self.losses.append(LossCall(func, values, args[1], kwargs, result))
            return result.clone()  # which the caller may scale or add to in place
        result = func(*args, **kwargs)
        if func in _LOG_SOFTMAXES and result.requires_grad:
            self.log_chances.append(result)
        return result

    def _run_layer(
        self,
        func: Callable[..., Tensor],
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        **geometry: Any,
    ) -> Tensor:
        own_bias = bias if bias in self._parameters else None
        if not (input.numel() and self._claim(weight, own_bias)):
            return func(input, weight, bias, **geometry)

        with torch.autocast(input.device.type, enabled=False):
            inputs = precise(input.detach())
            self._take_rows(
                weight,
                linear_rows(inputs)
                if func is linear
                else convolution_rows(inputs, weight.shape[2:], self._generator, **geometry),
            )
        alias = _alias(weight)
        output = func(input, alias, bias if own_bias is None else _alias(bias), **geometry)
        self.calls.append(LayerCall(weight, alias, output))
        return output.clone()  # so that an in-place activation leaves `output` in the graph

    def _claim(self, weight: Tensor, bias: Tensor | None) -> bool:
        """A weight and a bias share one covariance, so neither may have a second partner."""
        if weight not in self._parameters or weight.ndim < 2 or weight.is_complex():
            return False
        if weight in self._biases:
            return self._biases[weight] is bias
        if bias is not None and (
            bias.shape != weight.shape[:1] or any(bias is other for other in self._biases.values())
        ):
            return False
        self._biases[weight] = bias
        return True


def _alias(parameter: Any) -> Tensor:
    """A view, since autocast would keep a copy of each batch's new leaf until its block ends."""
    return parameter.detach().requires_grad_().view_as(parameter)
