"""One network's state, and the loops that run it over examples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from longhold.compiling import expose_methods, inlined, lean_kernel
from longhold.estimators.learner import Batch
from longhold.expansions.layers import FixedLayer
from longhold.networks.draws import Clock
from longhold.networks.passes import (
    Example,
    Net,
    Weights,
    backward,
    compare,
    descend,
    forward,
    slot_of,
    weighted_step,
)
from longhold.records import Sizes, record
from longhold.sequences import Sequences

OutputMap = Callable[[np.ndarray], np.ndarray]  # it acts on the last axis


class Rule(Protocol):
    def update(self, net: Net, example: Example, target: np.ndarray, weight: float) -> None:
        """Change the weights, after a forward pass."""


expose_methods(Rule)


class GradientDescent(NamedTuple):
    step_size: float

    def update(self, net: Net, example: Example, target: np.ndarray, weight: float) -> None:
        compare(net, target)
        backward(net, example)
        descend(net, example, net.weights, weighted_step(net, example, self.step_size, weight))


@record
@dataclass
class Network:
    weights: Weights
    layer: FixedLayer
    step_size: float
    has_output_bias: bool
    truncation: int  # the most steps that an error goes back through; 0 without recurrence

    @classmethod
    def draw(
        cls,
        n_inputs: int,
        layer: FixedLayer,
        *,
        rng: np.random.Generator,
        initial_ranges: tuple[float, float],
        step_size: float,
        has_output_bias: bool,
        truncation: int = 0,
    ) -> "Network":
        """It has no outputs yet. Each will start at 0, as if it had been there all along."""

        for_input, for_context = (
            rng.uniform(-most, most, (n_rows, layer.n_hidden)).astype(np.float32)
            for n_rows, most in zip(
                (n_inputs, layer.width if truncation else 0), initial_ranges, strict=True
            )
        )
        output = np.zeros((layer.width + 1, 0), np.float32)
        weights = Weights(for_input, for_context, output)
        return cls(weights, layer, step_size, has_output_bias, truncation)

    @property
    def n_outputs(self) -> int:
        return self.weights.output.shape[-1]

    def check_sizes(self, sizes: Sizes) -> None:
        lead, n_hidden, width = self.layer.stacking, self.layer.n_hidden, self.layer.width
        if self.truncation < 0:
            raise ValueError("the truncation is negative")
        sizes.agree(code=width if self.truncation else 0)
        self.weights.check_shapes(
            sizes,
            [
                (*lead, "width", n_hidden),
                (*lead, "code", n_hidden),
                (*lead, width + 1, "network outputs"),
            ],
        )

    def map_outputs(self, change: OutputMap) -> None:
        self.weights = self.weights._replace(output=change(self.weights.output))

    @property
    def plain_rule(self) -> GradientDescent:
        return GradientDescent(self.step_size)

    def learn(self, batch: Batch, clock: Clock) -> np.ndarray:
        return self.descend(batch)

    def descend(self, batch: Batch, rule: Rule | None = None) -> np.ndarray:
        """Take a step for each row in turn, and return the outputs from just before each."""
        net, outputs = self.compiled(batch.rows), np.empty(batch.targets.shape)
        rule = rule or self.plain_rule
        _learn(net, rule, examples(batch.rows), batch.targets, batch.weights, outputs)
        self.weights = net.weights.cut_like(self.weights)
        return outputs

    def predict(self, sequences: Sequences) -> np.ndarray:
        return self._run(sequences, code_width=0)[0]

    def encode(self, sequences: Sequences) -> np.ndarray:
        """The code after each sequence's last step."""
        return self._run(sequences, self.layer.width)[1]

    def refuse_divergence(self, limit: float) -> None:
        self.weights.refuse_divergence(limit, self.step_size)

    def compiled(self, sequences: Sequences) -> Net:
        """A copy of the weights, with the working memory that these sequences need."""
        depth = (
            min(self.truncation, int(sequences.lengths.max(initial=1))) if self.truncation else 1
        )
        return Net.over(
            self.weights.padded(), self.layer, has_output_bias=self.has_output_bias, depth=depth
        )

    def _run(self, sequences: Sequences, code_width: int) -> tuple[np.ndarray, np.ndarray]:
        outputs = np.empty((len(sequences), self.n_outputs))
        codes = np.zeros((len(sequences), code_width), np.float32)
        _run(self.compiled(sequences), examples(sequences), outputs, codes)
        return outputs, codes


class Examples(NamedTuple):
    steps: np.ndarray
    bounds: np.ndarray
    contexts: np.ndarray


def examples(sequences: Sequences) -> Examples:
    return Examples(sequences.steps, sequences.bounds, np.ascontiguousarray(sequences.contexts))


@inlined
def example_at(examples: Examples, row: int) -> Example:
    steps = examples.steps[examples.bounds[row] : examples.bounds[row + 1]]
    return Example(steps, examples.contexts[row])


@inlined
def copy_into(destination: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(destination)):
        destination[i] = source[i]


@lean_kernel
def _learn(
    net: Net,
    rule: Rule,
    examples: Examples,
    targets: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
) -> None:
    for row in range(len(outputs)):
        example = example_at(examples, row)
        forward(net, example)
        copy_into(outputs[row], net.activity.outputs)
        rule.update(net, example, targets[row], weights[row])


@lean_kernel
def _run(net: Net, examples: Examples, outputs: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(outputs)):
        example = example_at(examples, row)
        forward(net, example)
        copy_into(outputs[row], net.activity.outputs)
        slot = slot_of(net, len(example.steps))
        for i in range(net.activity.counts[slot] if codes.size else 0):
            codes[row, net.activity.units[slot, i]] = net.activity.values[slot, i]
