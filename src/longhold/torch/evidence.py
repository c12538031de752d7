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

from longhold.torch.coherence import MOST_BATCHES, N_PROBES, Probes
from longhold.torch.diagonal import DiagonalEvidence
from longhold.torch.fragility import Answers
from longhold.torch.layers import LayerEvidence
from longhold.torch.observing import LayerCall, Observer
from longhold.torch.probing import Prober
from longhold.torch.spectra import sketched
from longhold.torch.statistics import tracks_statistics
from longhold.torch.tensors import dense, precise
from longhold.torch.weighing import find_predictions

FISHER_PASSES = 32  # backward passes for the Fisher information, if there are fewer batches
_CANCELLED = 0.1  # a sum whose square is below this share of its terms' squares
_NO_PREDICTIONS = (
    "consolidate found no predictions, so it protects only weakly: the loss should call one of "
    "PyTorch's loss functions, or call the model itself and get a tensor back"
)

Sums = TypeVar("Sums", LayerEvidence, DiagonalEvidence)


def added(sums: Sums | None, more: Sums) -> Sums:
    return more if sums is None else type(more)(*map(operator.add, sums, more))


class Evidence:
    """Sums over batches. `biases` pairs the weights that already have the layer form."""

    def __init__(
        self, parameters: Sequence[Tensor], biases: dict[Tensor, Tensor | None], rank: int | None
    ) -> None:
        self.biases = dict(biases)
        self.layers: dict[Tensor, LayerEvidence] = {}
        self.diagonals: dict[Tensor, DiagonalEvidence] = {}
        self.normalisers: set[nn.Module] = set()  # those that ran, and track statistics
        self.answers = Answers()
        self.probes = Probes()
        self.n_batches = 0
        self._parameters, self._rank = parameters, rank or 0
        self._layer_parameters = set(parameters) if rank else set()
        self._generator = torch.Generator().manual_seed(0)
        self._outputs: list[Any] = []

    def gather(self, model: nn.Module, loader: Iterable[Any], loss: Callable[[Any], Any]) -> None:
        length = _length(loader)
        with _inspecting(model, self._parameters), ExitStack() as hooks:
            hooks.enter_context(model.register_forward_hook(self._note_output))
            for module in filter(tracks_statistics, model.modules()):
                hooks.enter_context(module.register_forward_hook(self._note_normaliser))
            for batch in loader:
                self._add_batch(batch, loss, length or self.n_batches + 1)

    def _add_batch(self, batch: Any, find_loss: Callable[[Any], Any], n_batches: int) -> None:
        """`n_batches` is the least that there will be. With few, each is passed back more often."""
        self._outputs.clear()
        with Observer(self._layer_parameters, self.biases, self._add_rows, self._generator) as seen:
            loss = find_loss(batch)
        if not isinstance(loss, Tensor) or not loss.requires_grad:
            raise ValueError("the loss must be a tensor that depends on the model's parameters")
        shown = [call.values for call in seen.losses] or self._outputs
        if shown and not any(values.numel() for values in shown):
            return
        if not loss.isfinite().all():
            raise ValueError(f"the loss of batch {self.n_batches} is not finite")
        predictions = find_predictions(loss, seen, self._outputs)
        if not predictions:
            warnings.warn(_NO_PREDICTIONS, stacklevel=1)

        self.answers.add(predictions)
        predictions = [self.answers.offset(prediction) for prediction in predictions]
        prober = Prober(loss, predictions, not self._rank, self._generator)
        others = self._add_sensitivities(prober, seen.calls)
        if self._rank and self.n_batches < MOST_BATCHES:
            self._add_probes(prober, seen.calls, others, math.ceil(N_PROBES / n_batches))
        if others:
            self._add_fisher(prober, others, math.ceil(FISHER_PASSES / n_batches))
        self.n_batches += 1

    def _add_rows(self, weight: Tensor, rows: Tensor) -> None:
        if self.biases[weight] is not None:
            rows = pad(rows, (0, 1), value=1)
        sums = (rows.mT @ sketched(rows, self._rank), rows.sum(1), rows.square().sum(1))
        more = LayerEvidence(*sums, rows.shape[1], rows.new_zeros(len(weight)), 0, 0)
        self.layers[weight] = added(self.layers.get(weight), more)

    def _add_sensitivities(self, prober: Prober, calls: list[LayerCall]) -> list[Tensor]:
        """How each layer's outputs move the predictions. Returns the parameters used otherwise."""
        outputs = [call.output for call in calls]
        gradients = prober.gradients([*outputs, *self._parameters])
        used = []
        for (weight, _, _), gradient in zip(calls, gradients, strict=False):
            if gradient is not None and gradient.any():
                self.layers[weight].sensitivity.add_(_squares_by_output(gradient, weight))
                used.append(weight)
        for weight in set(used):
            sums = self.layers[weight]
            self.layers[weight] = sums._replace(
                n_batches=sums.n_batches + 1, n_last=sums.n_last + (weight is used[-1])
            )
        rest = zip(self._parameters, gradients[len(calls) :], strict=True)
        return [parameter for parameter, gradient in rest if gradient is not None]

    def _add_probes(
        self, prober: Prober, calls: list[LayerCall], others: list[Tensor], n_parts: int
    ) -> None:
        parameters = [*(call.weight for call in calls), *others]
        if uses := [*(call.alias for call in calls), *others]:
            for gradients in prober.gradients_by_part(uses, n_parts):
                self.probes.add(zip(parameters, gradients, strict=True), 1 / n_parts)

    def _add_fisher(self, prober: Prober, parameters: list[Tensor], n_passes: int) -> None:
        fishers = [precise(torch.zeros_like(parameter).abs()) for parameter in parameters]
        for _ in range(n_passes):
            for fisher, gradient in zip(fishers, prober.gradients(parameters), strict=True):
                fisher += precise(dense(gradient)).abs().square()
        gradients = torch.autograd.grad(prober.loss.mean(), parameters, materialize_grads=True)
        for parameter, fisher, gradient in zip(parameters, fishers, gradients, strict=True):
            more = DiagonalEvidence(fisher / n_passes, precise(dense(gradient)).abs(), 1)
            self.diagonals[parameter] = added(self.diagonals.get(parameter), more)

    def _note_output(self, _model: nn.Module, _inputs: Any, output: Any) -> None:
        output = getattr(output, "logits", output)
        if isinstance(output, Tensor) and output.requires_grad:
            self._outputs.append(output)

    def _note_normaliser(self, module: nn.Module, *_: Any) -> None:
        self.normalisers.add(module)


def _squares_by_output(gradient: Tensor, weight: Tensor) -> Tensor:
    """A change of a filter moves all places of an image alike, so they add up first.

    Where they cancel instead, as they do before an instance norm, each counts by itself.
    """
    n_places = math.prod(gradient.shape[gradient.ndim + 2 - weight.ndim :])
    places = precise(gradient).reshape(-1, len(weight), n_places)
    together, apart = places.sum(2).square().sum(0), places.square().sum((0, 2))
    return torch.where(together.sum() < _CANCELLED * apart.sum(), apart, together)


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
