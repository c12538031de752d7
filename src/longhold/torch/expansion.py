"""The fixed expansion layer (Coop, 2013, §3.2) as a module."""

import numpy as np
import torch
from torch import Tensor, nn

from longhold.expansions.trigger import Trigger


class FixedExpansion(nn.Module):
    """Turns `in_features` values into a sparse code of `out_features`, by weights that never learn.

    The `n_top` units that respond most take `top_value`, the `n_bottom` that respond least take
    `bottom_value`, and the rest are 0. The gradient passes straight through the units that fired,
    so a step leaves alone what other inputs rely on. Inputs should be centred, as after `Tanh`.

    Each unit has `n_links` weights of 1 and as many of `-1 / n_links`: by default a quarter of the
    inputs for each. Without a `seed`, PyTorch's generator chooses them.

    Examples
    --------
    >>> layer = FixedExpansion(16, 128, seed=0)
    >>> code = layer(torch.arange(16.0).sin())
    >>> code[code != 0].sort().values
    tensor([-1.0000,  0.5000,  0.5000,  0.5000,  0.5000])
    """

    weight: Tensor  # (out_features, in_features), a buffer

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        n_top: int = Trigger.n_top,
        n_bottom: int = Trigger.n_bottom,
        top_value: float = Trigger.top_value,
        bottom_value: float = Trigger.bottom_value,
        n_links: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        if out_features < 1:
            raise ValueError(f"out_features must be 1 or more, not {out_features}")
        rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
        trigger = Trigger.draw(
            in_features, out_features, rng=rng, n_links=n_links, n_top=n_top, n_bottom=n_bottom
        )
        self.in_features, self.out_features = in_features, out_features
        self.n_top, self.n_bottom = n_top, n_bottom
        self.top_value, self.bottom_value = top_value, bottom_value
        weight = torch.tensor(trigger.weights.T, dtype=torch.get_default_dtype())
        self.register_buffer("weight", weight.contiguous())

    def forward(self, hidden: Tensor) -> Tensor:
        responses = nn.functional.linear(hidden, self.weight)
        top = responses.detach().topk(self.n_top).indices
        others = responses.detach().scatter(-1, top, torch.inf)  # so that a tie fires no unit twice
        units = torch.cat([top, others.topk(self.n_bottom, largest=False).indices], -1)
        fired = responses.gather(-1, units)
        values = fired.new_full([units.shape[-1]], self.bottom_value)
        values[: self.n_top] = self.top_value
        return torch.zeros_like(responses).scatter(-1, units, fired - fired.detach() + values)

    def extra_repr(self) -> str:
        shown = ("in_features", "out_features", "n_top", "n_bottom")
        return ", ".join(f"{name}={getattr(self, name)}" for name in shown)
