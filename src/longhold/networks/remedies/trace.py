"""The target variation trace (Coop, 2013, §3.5)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils._param_validation import StrOptions

from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import GradientDescent, Network, OutputMap
from longhold.networks.passes import Example, Net
from longhold.networks.remedies.base import Remedied, Remedy
from longhold.records import Sizes, record


@record
@dataclass(frozen=True)
class TargetVariationTrace(Remedy):
    """Multiply the step by the cosine distance `between` successive "targets" or "errors".

    A row that repeats the last one is then hardly learned; nor is a stream sorted by class.
    """

    between: str = "targets"

    _constraints: ClassVar[dict[str, list[Any]]] = {"between": [StrOptions({"targets", "errors"})]}

    def first_memory(self, network: Network) -> "Trace":
        return Trace(np.zeros(0))

    def teach(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        rule = _Vary(pupil.network.plain_rule, self.between == "errors", pupil.memory.last)
        return pupil.network.descend(batch, rule)


@record
@dataclass
class Trace:
    last: np.ndarray  # (outputs,)

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.last, np.float64, "outputs")

    def map_outputs(self, change: OutputMap) -> None:
        self.last = change(self.last)


class _Vary(NamedTuple):
    plain: GradientDescent
    traces_errors: bool
    last: np.ndarray

    def update(self, net: Net, example: Example, target: np.ndarray, weight: float) -> None:
        product = square = last_square = 0.0
        for output in range(len(target)):
            value = target[output] - self.traces_errors * net.activity.outputs[output]
            product += value * self.last[output]
            square += value**2
            last_square += self.last[output] ** 2
            self.last[output] = value
        cosine = product / math.sqrt(square * last_square) if product else 0.0
        self.plain.update(net, example, target, weight * (1 - cosine))
