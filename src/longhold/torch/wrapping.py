"""An optimiser that stands in for another."""

from typing import Any

from torch import Tensor
from torch.optim import Optimizer


class OptimizerWrapper(Optimizer):
    """Shares the inner optimiser's groups and state, so that a scheduler may be given either."""

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"optimizer must be a torch.optim.Optimizer, not {type(optimizer)}")
        # This sets up the hooks. `Optimizer.__init__` would also make groups of its own.
        super().__setstate__({"optimizer": optimizer})

    optimizer: Optimizer

    # Looked up each time, because loading a state replaces them.
    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return self.optimizer.param_groups

    @param_groups.setter
    def param_groups(self, groups: list[dict[str, Any]]) -> None:
        self.optimizer.param_groups = groups

    @property
    def state(self) -> Any:
        return self.optimizer.state

    @state.setter
    def state(self, state: Any) -> None:
        self.optimizer.state = state

    @property
    def defaults(self) -> dict[str, Any]:  # type: ignore[override]
        return self.optimizer.defaults

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.optimizer.add_param_group(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.optimizer.zero_grad(set_to_none)

    def state_dict(self) -> dict[str, Any]:
        for before in self._optimizer_state_dict_pre_hooks.values():
            before(self)
        state = self._whole_state()
        for after in self._optimizer_state_dict_post_hooks.values():
            state = after(self, state) or state
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        state = dict(state_dict)
        for before in self._optimizer_load_state_dict_pre_hooks.values():
            state = before(self, state) or state
        self._load_whole_state(state)
        for after in self._optimizer_load_state_dict_post_hooks.values():
            after(self)

    def _whole_state(self) -> dict[str, Any]:
        return self.optimizer.state_dict()

    def _load_whole_state(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state)

    def _optimised(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]
