"""Activation sharpening (French, 1992; Coop, 2013, §2.6.4)."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import GradientDescent, Network
from longhold.networks.passes import Example, Net, descend_hidden, first_step_back, forward, slot_of
from longhold.networks.remedies.base import Remedied, Remedy
from longhold.networks.settings import COUNT, FRACTION
from longhold.records import record


@record
@dataclass(frozen=True)
class ActivationSharpening(Remedy):
    """Before each update, nudge the `n_units` most active hidden units on and the others off.

    Each aims at `factor` of the way to its extreme.
    """

    n_units: int = 2
    factor: float = 0.001

    _constraints: ClassVar[dict[str, list[Any]]] = {"n_units": COUNT, "factor": FRACTION}

    def first_memory(self, network: Network) -> None:
        if self.n_units > network.layer.n_hidden:
            raise ValueError(
                f"cannot sharpen {self.n_units} of {network.layer.n_hidden} hidden units"
            )

    def teach(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        network = pupil.network
        rule = _Sharpen(network.plain_rule, int(self.n_units), float(self.factor))
        return network.descend(batch, rule)


class _Sharpen(NamedTuple):
    plain: GradientDescent
    n_units: int
    factor: float

    def update(self, net: Net, example: Example, target: np.ndarray, weight: float) -> None:
        for step in range(first_step_back(net, example), len(example.steps)):
            slot = slot_of(net, step + 1)
            hidden = net.activity.hidden[slot, : net.activity.counts[slot]]
            for unit in range(len(hidden)):
                n_above = 0
                for other in range(len(hidden)):
                    n_above += hidden[other] > hidden[unit]
                extreme = 1 if n_above < self.n_units else -1  # tanh is off at -1
                net.activity.deltas[slot, unit] = self.factor * (extreme - hidden[unit])
        descend_hidden(net, example, net.weights, self.plain.step_size)
        forward(net, example)
        self.plain.update(net, example, target, weight)
