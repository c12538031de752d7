"""The trigger: balanced fixed weights, of whose responses only the extremes fire (Coop, §3.2)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_array

from longhold.compiling import inlined
from longhold.expansions.layers import CompiledLayer, FixedLayer
from longhold.lanes import first_equal, largest
from longhold.records import record
from longhold.vectors import (
    N_LANES,
    add_rows,
    clear,
    load,
    n_registers,
    padded,
    padded_zeros,
    splat,
    store,
)


@record
@dataclass(frozen=True, eq=False)
class Trigger(FixedLayer):
    """The units with the `n_top` largest and the `n_bottom` smallest responses take set values.

    Examples
    --------
    >>> layer = Trigger.draw(16, 128, rng=np.random.default_rng(0))
    >>> code = layer.encode([np.sin(np.arange(16))])
    >>> np.sort(code[code != 0]).tolist()
    [-1.0, 0.5, 0.5, 0.5, 0.5]
    """

    weights: np.ndarray  # (n_hidden, width) float32; the responses are `hidden @ weights`
    n_top: int = 4
    n_bottom: int = 1
    top_value: float = 0.5
    bottom_value: float = -1.0

    def __post_init__(self) -> None:
        weights = check_array(self.weights, dtype=np.float32, copy=True, input_name="weights")
        object.__setattr__(self, "weights", weights)
        if min(self.n_top, self.n_bottom) < 0 or not 0 < self.capacity <= self.width:
            raise ValueError(
                f"n_top={self.n_top} and n_bottom={self.n_bottom} cannot be triggered "
                f"in a layer of {self.width} units"
            )

    @classmethod
    def draw(
        cls,
        n_hidden: int,
        width: int,
        *,
        rng: np.random.Generator,
        n_links: int | None = None,
        **firing: float,
    ) -> "Trigger":
        """Give each unit `n_links` weights of 1, and as many of `-1 / n_links`.

        By default a unit sees half of the hidden units. Each hidden unit has its fair share of
        each kind of link: exactly so, if `width` is a multiple of `n_hidden`.
        """
        n_links = max(n_hidden // 4, 1) if n_links is None else n_links
        if not 0 < 2 * n_links <= n_hidden:
            raise ValueError(
                f"{n_links} contributing and {n_links} inhibiting links need "
                f"{max(2 * n_links, 2)} hidden units or more, and there are {n_hidden}"
            )
        pattern = np.zeros(n_hidden, np.float32)
        pattern[:n_links], pattern[n_links : 2 * n_links] = 1, -1 / n_links
        # The rotations of one shuffled pattern use every hidden unit alike.
        rotations = np.add.outer(np.arange(n_hidden), np.arange(n_hidden)) % n_hidden
        blocks = [
            rng.permutation(rng.permutation(pattern)[rotations]) for _ in range(0, width, n_hidden)
        ]
        return cls(np.hstack(blocks)[:, :width], **firing)  # type: ignore[arg-type]

    @property
    def n_hidden(self) -> int:
        return self.weights.shape[0]

    @property
    def width(self) -> int:
        return self.weights.shape[1]

    @property
    def capacity(self) -> int:
        return self.n_top + self.n_bottom

    def scratch(self) -> "_Scratch":
        responses, leaders = padded_zeros(self.width), padded_zeros(N_LANES)
        return _Scratch(responses, leaders, np.zeros(self.capacity, np.float32))

    def compile(self) -> CompiledLayer:
        # Drawn weights are small multiples of the faintest, and bytes stay in the nearest cache.
        unit = float(np.abs(self.weights[self.weights != 0]).min(initial=1))
        levels = np.rint(self.weights.clip(-127 * unit, 127 * unit) / unit)
        fits_bytes = np.allclose(levels * unit, self.weights, rtol=1e-6, atol=0)
        return _Trigger(
            padded(levels, np.int8) if fits_bytes else padded(self.weights),
            unit if fits_bytes else 1.0,
            padded(self.weights.T),
            np.arange(self.n_hidden, dtype=np.uint32),
            int(self.n_top),
            int(self.n_bottom),
            float(self.top_value),
            float(self.bottom_value),
        )


class _Scratch(NamedTuple):
    responses: np.ndarray  # NaN where a unit cannot fire, or has already
    leaders: np.ndarray  # the largest response in each lane
    strengths: np.ndarray  # the responses of the units that fired


class _Trigger(NamedTuple):
    by_hidden: np.ndarray
    scale: float  # of `by_hidden`
    by_unit: np.ndarray
    every_hidden: np.ndarray
    n_top: int
    n_bottom: int
    top_value: float
    bottom_value: float

    def fire(
        self, hidden: np.ndarray, scratch: _Scratch, units: np.ndarray, values: np.ndarray
    ) -> int:
        responses, n = scratch.responses, self.n_top + self.n_bottom
        clear(responses)
        add_rows(self.by_hidden, self.every_hidden, hidden, len(self.by_hidden), responses)
        for padding in range(len(self.by_unit), len(responses)):
            responses[padding] = np.nan
        _take_largest(scratch, units, 0, self.n_top)
        for at in range(n_registers(responses)):
            store(responses, at, load(responses, at) * -1)
        _take_largest(scratch, units, self.n_top, n)
        for i in range(n):
            values[i] = self.top_value if i < self.n_top else self.bottom_value
        return n

    def pass_back(self, units: np.ndarray, pulls: np.ndarray, n: int, out: np.ndarray) -> None:
        add_rows(self.by_unit, units, pulls, n, out)

    def efficiency(self, hidden: np.ndarray, scratch: _Scratch) -> float:
        """Equation 4.11."""
        efficiency = 0.0
        for strength in scratch.strengths:
            efficiency += abs(strength)
        return efficiency * self.scale


@inlined
def _take_largest(scratch: _Scratch, units: np.ndarray, start: int, stop: int) -> None:
    """One pass finds each lane's leader; after that, a pick needs to search only its own lane."""
    responses, leaders, strengths = scratch
    lanes = splat(-np.inf)
    for at in range(n_registers(responses)):
        lanes = max(load(responses, at), lanes)  # which passes over NaN
    store(leaders, 0, lanes)

    for i in range(start, stop):
        strongest = largest(load(leaders, 0))
        unit = lane = first_equal(load(leaders, 0), strongest) % N_LANES
        for at in range(n_registers(responses)):
            if responses[np.uint64(at * N_LANES + lane)] == strongest:
                unit = at * N_LANES + lane
        units[i], strengths[i], responses[unit] = unit, strongest, np.nan
        leader = np.float32(-np.inf)
        for at in range(n_registers(responses)):
            response = responses[np.uint64(at * N_LANES + lane)]
            leader = response if response > leader else leader
        leaders[lane] = leader
