"""Fast and slow weights (Hinton and Plaut, 1987; Coop, 2013, §2.6.3)."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from longhold.compiling import inlined
from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import Network, OutputMap
from longhold.networks.passes import (
    Example,
    Net,
    Weights,
    backward,
    compare,
    descend,
    weighted_step,
)
from longhold.networks.remedies.base import Remedied, Remedy
from longhold.networks.settings import FRACTION
from longhold.records import Sizes, record
from longhold.vectors import N_LANES, load, store


@record
@dataclass(frozen=True)
class DualWeights(Remedy):
    """Each weight is the sum of a slow part, and a fast part that loses `decay` with each row.

    The fast part takes `fast_share` of each step.
    """

    fast_share: float = 0.9
    decay: float = 0.01

    _constraints: ClassVar[dict[str, list[Any]]] = {"fast_share": FRACTION, "decay": FRACTION}

    def first_memory(self, network: Network) -> "FastWeights":
        return FastWeights(Weights(*map(np.zeros_like, network.weights)))

    def check_memory(self, pupil: Remedied, sizes: Sizes) -> None:
        pupil.memory.weights.check_shapes(sizes, [array.shape for array in pupil.network.weights])

    def teach(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        network, fast = pupil.network, pupil.memory.weights.padded()
        rule = _Share(network.step_size, float(self.fast_share), float(self.decay), fast)
        outputs = network.descend(batch, rule)
        pupil.memory.weights = fast.cut_like(network.weights)
        return outputs


@record
@dataclass
class FastWeights:
    weights: Weights  # the network's own are the sums

    def map_outputs(self, change: OutputMap) -> None:
        self.weights = self.weights._replace(output=change(self.weights.output))


class _Share(NamedTuple):
    step_size: float
    fast_share: float
    decay: float
    fast: Weights

    def update(self, net: Net, example: Example, target: np.ndarray, weight: float) -> None:
        compare(net, target)
        backward(net, example)
        for part in range(len(self.fast)):
            _decay(self.fast[part], net.weights[part], self.decay)
        step_size = weighted_step(net, example, self.step_size, weight)
        descend(net, example, net.weights, step_size)
        descend(net, example, self.fast, step_size * self.fast_share)


@inlined
def _decay(fast: np.ndarray, sums: np.ndarray, decay: float) -> None:
    for at in range(fast.size // N_LANES):
        loss = load(fast, at) * decay
        store(fast, at, load(fast, at) - loss)
        store(sums, at, load(sums, at) - loss)
