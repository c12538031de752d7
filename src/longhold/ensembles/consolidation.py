"""A network that combines the members, and passes its error back to them (Coop, 2013, §4.3)."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from longhold.compiling import inlined
from longhold.ensembles.members import Round
from longhold.ensembles.parts import Combiner, CompiledCombiner, Setting
from longhold.expansions.layers import NoLayer
from longhold.networks.passes import Example, Net, Weights, backward, descend, forward, slot_of
from longhold.networks.settings import FRACTION, POSITIVE
from longhold.records import record
from longhold.vectors import N_LANES, dot_rows

_LAYER = NoLayer(N_LANES)


@record
@dataclass(frozen=True)
class Consolidation(Combiner):
    """A small perceptron corrects the mean of the members' outputs.

    The same one serves each output in turn, so it takes a late class and has none to forget.
    Each member's loss gains `feedback` times the ensemble's.
    """

    feedback: float = 0.5
    step_size: float = 1 / 128

    _constraints: ClassVar[dict[str, list[Any]]] = {"feedback": FRACTION, "step_size": POSITIVE}

    def first_memory(self, setting: Setting, rng: np.random.Generator) -> Weights:
        inputs = rng.uniform(-1, 1, (setting.n_members, N_LANES)) / np.sqrt(setting.n_members)
        return Weights(inputs, np.zeros((0, N_LANES)), np.zeros((N_LANES + 1, 1))).padded()

    def compile(self, memory: Weights) -> CompiledCombiner:
        net = Net.over(memory, _LAYER, has_output_bias=False, depth=1)
        inputs, pulls = np.zeros((2, 1, len(memory.input)), np.float32)
        example = Example(inputs, np.zeros(0, np.float32))
        return _Consolidation(net, example, pulls[0], float(self.feedback), float(self.step_size))

    def refuse_divergence(self, memory: Weights, limit: float) -> None:
        memory.refuse_divergence(limit, self.step_size)


class _Consolidation(NamedTuple):
    net: Net
    example: Example
    pulls: np.ndarray  # downhill for the members' outputs
    feedback: float
    step_size: float

    def combine(self, round_: Round) -> None:
        for answer in range(len(round_.combined)):
            round_.combined[answer] = _consolidate(self, round_, answer)

    def observe(self, round_: Round, target: np.ndarray) -> None:
        net, n_members = self.net, len(self.pulls)
        for answer in range(len(target)):
            net.activity.errors[0] = error = target[answer] - _consolidate(self, round_, answer)
            backward(net, self.example)
            delta = net.activity.deltas[slot_of(net, 1)]
            dot_rows(net.weights.input, net.every_input, n_members, delta, self.pulls)
            for member in range(n_members):
                pull = error / n_members + self.pulls[member]
                round_.errors[member, answer] += self.feedback * pull
            descend(net, self.example, net.weights, self.step_size)


@inlined
def _consolidate(combiner: _Consolidation, round_: Round, answer: int) -> float:
    for member in range(len(combiner.pulls)):
        combiner.example.steps[0, member] = round_.outputs[member, answer]
    forward(combiner.net, combiner.example)
    return round_.mean[answer] + combiner.net.activity.outputs[0]
