"""One pass over a task's data, to find out what the task needs of each parameter."""

import math
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from longhold.torch.diagonal import DiagonalEvidence
from longhold.torch.fragility import Fragility
from longhold.torch.layers import LayerEvidence
from longhold.torch.losses import class_axis, label_noise, random_signs
from longhold.torch.observing import LayerCall, Observer, Prediction
from longhold.torch.spectra import sketched
from longhold.torch.statistics import tracks_statistics
from longhold.torch.tensors import dense, precise

N_PROBES = 32  # backward passes for the Fisher information, if there are fewer batches
_LOSS_WEIGHT = 1e-3  # against the predictions, in what is passed back
_ASSUMED_BATCHES = 8  # in a loader that has no length
_NO_PREDICTIONS = (
    "consolidate found no predictions, so it protects only weakly: the loss should call one of "
    "PyTorch's loss functions, or call the model itself and get a tensor back"
)

Sums = TypeVar("Sums", LayerEvidence, DiagonalEvidence)


def added(sums: Sums | None, more: Sums) -> Sums:
    return more if sums is None else type(more)(*map(operator.add, sums, more))


class Evidence:
    """Sums over batches. `biases` pairs the weights that already have the layer form.

    A batch's squared gradient is not the sum of its samples' squared gradients. If each sample's
    output is given independent noise to pass back, though, the cross terms cancel on average. So
    the Fisher information of any model comes from whole batches.
    """

    def __init__(
        self, parameters: Sequence[Tensor], biases: dict[Tensor, Tensor | None], rank: int | None
    ) -> None:
        self.biases = dict(biases)
        self.layers: dict[Tensor, LayerEvidence] = {}
        self.diagonals: dict[Tensor, DiagonalEvidence] = {}
        self.normalisers: set[nn.Module] = set()  # those that ran, and track statistics
        self.fragility = Fragility()
        self.n_batches = 0
        self._parameters, self._rank = parameters, rank or 0
        self._layer_parameters = set(parameters) if rank else set()
        self._generator = torch.Generator().manual_seed(0)
        self._outputs: list[Any] = []

    def gather(self, model: nn.Module, loader: Iterable[Any], loss: Callable[[Any], Any]) -> None:
        n_batches = _length(loader) or _ASSUMED_BATCHES
        with _inspecting(model, self._parameters), ExitStack() as hooks:
            hooks.enter_context(model.register_forward_hook(self._note_output))
            for module in filter(tracks_statistics, model.modules()):
                hooks.enter_context(module.register_forward_hook(self._note_normaliser))
            for batch in loader:
                self._add_batch(batch, loss, math.ceil(N_PROBES / n_batches))

    def _add_batch(self, batch: Any, find_loss: Callable[[Any], Any], n_probes: int) -> None:
        self._outputs.clear()
        with Observer(self._layer_parameters, self.biases, self._add_rows, self._generator) as seen:
            loss = find_loss(batch)
        if not isinstance(loss, Tensor) or not loss.requires_grad:
            raise ValueError("the loss must be a tensor that depends on the model's parameters")
        predictions = seen.predictions or [Prediction(output) for output in self._outputs]
        if predictions and not any(prediction.values.numel() for prediction in predictions):
            return
        if not loss.isfinite().all():
            raise ValueError(f"the loss of batch {self.n_batches} is not finite")
        if not predictions:
            warnings.warn(_NO_PREDICTIONS, stacklevel=1)

        self.fragility.add(predictions)
        reached = self._add_sensitivities(loss, predictions, seen.calls)
        if reached:
            self._add_fisher(loss, predictions, reached, n_probes)
        self.n_batches += 1

    def _add_rows(self, weight: Tensor, rows: Tensor) -> None:
        if self.biases[weight] is not None:
            rows = pad(rows, (0, 1), value=1)
        sums = (rows.mT @ sketched(rows, self._rank), rows.sum(1), rows.square().sum(1))
        more = LayerEvidence(*sums, rows.shape[1], rows.new_zeros(len(weight)), 0, 0)
        self.layers[weight] = added(self.layers.get(weight), more)

    def _add_sensitivities(
        self, loss: Tensor, predictions: list[Prediction], calls: list[LayerCall]
    ) -> list[Tensor]:
        """How each layer's outputs move the predictions. Returns the parameters used otherwise."""
        outputs = [call.output for call in calls]
        gradients = self._probe(loss, predictions, [*outputs, *self._parameters])
        used = []
        for (weight, _), gradient in zip(calls, gradients, strict=False):
            if gradient is not None and gradient.any():
                grid = gradient.shape[gradient.ndim + 2 - weight.ndim :]
                # A change of a filter moves all places of an image alike, so they add up first.
                units = precise(gradient).reshape(-1, len(weight), math.prod(grid)).sum(2)
                self.layers[weight].sensitivity.add_(units.square().sum(0))
                used.append(weight)
        for weight in set(used):
            sums = self.layers[weight]
            self.layers[weight] = sums._replace(
                n_batches=sums.n_batches + 1, n_last=sums.n_last + (weight is used[-1])
            )
        rest = zip(self._parameters, gradients[len(calls) :], strict=True)
        return [parameter for parameter, gradient in rest if gradient is not None]

    def _add_fisher(
        self, loss: Tensor, predictions: list[Prediction], parameters: list[Tensor], n_probes: int
    ) -> None:
        fishers = [precise(torch.zeros_like(parameter).abs()) for parameter in parameters]
        for _ in range(n_probes):
            probed = self._probe(loss, predictions, parameters)
            for fisher, gradient in zip(fishers, probed, strict=True):
                fisher += precise(dense(gradient)).abs().square()
        gradients = torch.autograd.grad(loss.mean(), parameters, materialize_grads=True)
        for parameter, fisher, gradient in zip(parameters, fishers, gradients, strict=True):
            more = DiagonalEvidence(fisher / n_probes, precise(dense(gradient)).abs(), 1)
            self.diagonals[parameter] = added(self.diagonals.get(parameter), more)

    def _probe(
        self, loss: Tensor, predictions: list[Prediction], to: list[Tensor]
    ) -> Sequence[Tensor | None]:
        # The loss adds little, but it reaches whatever only a hand-written term of it uses.
        starts = [loss, *(prediction.values for prediction in predictions)]
        noises = [
            random_signs(loss, self._generator) * _LOSS_WEIGHT,
            *map(self._noise, predictions),
        ]
        return torch.autograd.grad(starts, to, noises, retain_graph=True, allow_unused=True)

    def _noise(self, prediction: Prediction) -> Tensor:
        """The paper weighs outputs by the model's doubt. The layer form weighs them all alike."""
        values, is_averaged, has_label = prediction
        noise = random_signs(values, self._generator)
        if has_label is not None:
            noise *= has_label.unsqueeze(class_axis(values))
        if self._rank:
            return noise / math.sqrt(values.numel()) if is_averaged else noise
        return noise if has_label is None else label_noise(values, noise)

    def _note_output(self, _model: nn.Module, _inputs: Any, output: Any) -> None:
        output = getattr(output, "logits", output)
        if isinstance(output, Tensor) and output.requires_grad:
            self._outputs.append(output)

    def _note_normaliser(self, module: nn.Module, *_: Any) -> None:
        self.normalisers.add(module)


def _length(loader: Iterable[Any]) -> int | None:
    try:
        return len(loader) if isinstance(loader, Sized) else None
    except TypeError:  # a DataLoader over an IterableDataset
        return None


@contextmanager
def _inspecting(model: nn.Module, parameters: Sequence[Tensor]) -> Iterator[None]:
    """The model as it predicts, uncompiled, with a gradient even for what is frozen."""
    with ExitStack() as undo:

        def change(owner: object, name: str, value: object) -> None:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        for module in model.modules():
            # cuDNN passes back through a recurrent layer only in training mode.
            change(module, "training", isinstance(module, nn.RNNBase))
            if isinstance(module, nn.RNNBase):
                change(module, "dropout", 0.0)
        for parameter in parameters:
            change(parameter, "requires_grad", True)
        if hasattr(torch.compiler, "set_stance"):
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        yield
