"""The Kalman optimiser."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from longhold.torch.checkpoints import check_identity, identity
from longhold.torch.consolidating import examine
from longhold.torch.guard import Guard, Guards
from longhold.torch.inner import enlarge_state, needs_closure, stable_pull
from longhold.torch.memory import Memory
from longhold.torch.naming import heirs, named_modules, named_parameters, unwrapped
from longhold.torch.statistics import HeldStatistics
from longhold.torch.tensors import has_finite_gradients
from longhold.torch.wrapping import OptimizerWrapper

# In the layer form the pull holds short-term memory too, so less needs to be long-term.
_THRESHOLDS = {"layer": 0.03, "diagonal": 3e-5}
_SETTINGS = ("stiffness", "rank", "threshold")


class KalmanOptimizer(OptimizerWrapper):
    """Wraps an optimiser, and moves each weight only as far as earlier tasks allow.

    Call `consolidate` after each task. Until the first call, steps are the inner optimiser's own.

    Parameters
    ----------
    model
        The model that `optimizer` trains.
    optimizer
        The inner optimiser. Another may be assigned to this attribute at any time.
    covariance
        "layer" keeps a covariance over the inputs of each linear and convolution layer, and gives
        every other parameter the diagonal form. "diagonal" is the method of Li et al. (2019).
    stiffness
        In the layer form, how much a change of the old predictions costs against the new loss.
        `consolidate` measures the model's own scale, so 1 suits small and large ones alike.
    rank
        In the layer form, how many directions of a layer's inputs are told apart. A step's extra
        time and the memory are proportional to it.
    threshold
        The share of its tensor's largest Fisher information above which a weight with the diagonal
        form is in long-term memory. The default is 0.03 for "layer" and 0.00003 for "diagonal".

    Examples
    --------
    >>> _ = torch.manual_seed(0)
    >>> model = nn.Linear(20, 1)
    >>> optimizer = KalmanOptimizer(model, torch.optim.Adam(model.parameters(), lr=0.01))
    >>> tasks = [(torch.randn(8, 20), torch.randn(8, 1)) for _ in range(2)]
    >>> for x, y in tasks:
    ...     for _ in range(1000):
    ...         optimizer.zero_grad()
    ...         nn.functional.mse_loss(model(x), y).backward()
    ...         optimizer.step()
    ...     optimizer.consolidate([(x, y)])
    >>> [f"{nn.functional.mse_loss(model(x), y):.2f}" for x, y in tasks]
    ['0.00', '0.00']
    """

    def __init__(
        self,
        model: nn.Module,
        optimizer: Optimizer,
        covariance: Literal["layer", "diagonal"] = "layer",
        *,
        stiffness: float = 1.0,
        rank: int = 128,
        threshold: float | None = None,
    ) -> None:
        if not isinstance(model, nn.Module):
            raise TypeError(f"model must be a torch.nn.Module, not {type(model)}")
        if covariance not in _THRESHOLDS:
            raise ValueError(f"covariance must be 'layer' or 'diagonal', not {covariance!r}")
        threshold = _THRESHOLDS[covariance] if threshold is None else threshold
        if not 0 <= stiffness < math.inf:
            raise ValueError(f"stiffness must be finite and 0 or more, not {stiffness}")
        if not isinstance(rank, int) or rank < 1:
            raise ValueError(f"rank must be a whole number above 0, not {rank}")
        if not 0 <= threshold < 1:
            raise ValueError(f"threshold must be 0 or more, and below 1, not {threshold}")
        super().__init__(optimizer)
        if set(model.parameters()).isdisjoint(self._optimised()):
            raise ValueError("the optimizer holds none of the model's parameters")
        self.model, self.covariance = model, covariance
        self.stiffness, self.rank, self.threshold = float(stiffness), rank, float(threshold)
        self._parameters: dict[str, Tensor] = {}
        self._shapes: dict[str, torch.Size] = {}
        self._statistics = HeldStatistics()
        self._memory = Memory()
        self._situation: object = None  # for which the guards were made
        self._follow_model()

    def consolidate(
        self, loader: Iterable[Any], loss: Callable[[Any], Tensor] | None = None
    ) -> None:
        """Protect what the model now does on the batches of `loader`.

        A batch is `(inputs, targets)`, or anything that `loss(batch)` turns into a loss. The
        model's weights, modes and gradients stay as they are. Under `torch.distributed`, every
        process must call this.
        """
        self._follow_model()
        rank = self.rank if self.covariance == "layer" else None
        task = examine(self.model, self._parameters, self._memory, rank, loader, loss)
        memory = self._memory.plus(task, self.rank)
        for name in sorted(memory.protected):
            if self._parameters[name].requires_grad:
                memory.anchors[name] = self._parameters[name].detach().clone()
        self._remember(memory)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """One step of the inner optimiser, filtered. The layer form overwrites the gradients."""
        loss = self._evaluate(closure)
        guard = self._current_guard()

        def steered_closure() -> Any:
            loss = self._evaluate(closure)
            with torch.no_grad():
                guard.steer()
            return loss

        with guard.restraining(stable_pull(self.optimizer)):
            if closure and needs_closure(self.optimizer):
                self.optimizer.step(steered_closure)
            else:
                guard.steer()
                groups = [group for group in self.param_groups if group.get("weight_decay")]
                with guard.centred([p for group in groups for p in group["params"]]):
                    self.optimizer.step()
        return loss

    def _evaluate(self, closure: Callable[[], Any] | None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        if not has_finite_gradients(self._optimised()):
            named = named_parameters(unwrapped(self.model), self._optimised())
            spoiled = {p for p in self._optimised() if not has_finite_gradients([p])}
            name = next(name for name, parameter in named.items() if parameter in spoiled)
            raise ValueError(f"the gradient of {name!r} is not finite; no step was taken")
        return loss

    def _current_guard(self) -> Guard:
        optimised = self._optimised()
        layout = [(id(p), p.shape, p.dtype, p.device) for p in optimised]
        if (situation := (layout, self.stiffness, self.threshold)) != self._situation:
            self._follow_model()
            held = set(optimised)
            parameters = {name: p for name, p in self._parameters.items() if p in held}
            stiffness = self.stiffness if self.covariance == "layer" else 0
            self._guards = Guards(self._memory, parameters, stiffness, self.threshold)
            self._situation = situation
        return self._guards.for_this_step()

    def _follow_model(self) -> None:
        """Catch up with parameters that were added, replaced or enlarged."""
        parameters = named_parameters(unwrapped(self.model), self._optimised())
        new_names = heirs(self._parameters, parameters)
        memory = self._memory.renamed(new_names)
        for old_name, name in new_names.items():
            shape, parameter = self._shapes[old_name], parameters[name]
            if shape != parameter.shape:
                memory = memory.resized(name, shape, parameter)
                enlarge_state(self.optimizer, parameter, shape)
        self._remember(memory)
        self._parameters = parameters
        self._shapes = {name: parameter.shape for name, parameter in parameters.items()}

    def _remember(self, memory: Memory) -> None:
        modules = named_modules(unwrapped(self.model))
        self._statistics.hold([modules[name] for name in memory.normalisers if name in modules])
        self._memory = memory
        self._situation = None

    def _whole_state(self) -> dict[str, Any]:
        self._follow_model()
        settings = {name: getattr(self, name) for name in _SETTINGS}
        kalman = identity(self.covariance, self.optimizer, self._parameters) | settings
        return super()._whole_state() | {"kalman": kalman | {"memory": self._memory.as_plain()}}

    def _load_whole_state(self, state: dict[str, Any]) -> None:
        self._follow_model()
        saved = state.pop("kalman", None)
        check_identity(saved, identity(self.covariance, self.optimizer, self._parameters))
        memory = Memory.from_plain(saved["memory"])
        settings = {name: saved[name] for name in _SETTINGS}
        super()._load_whole_state(state)
        vars(self).update(settings)
        self._remember(memory)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("optimizer", "model", "covariance", *_SETTINGS, "_parameters", "_shapes", "_memory")
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._statistics = HeldStatistics()
        self._remember(self._memory)
