"""The forward and backward pass of every network (Coop, 2013, §2.1 to §2.3 and §3.4).

    hidden  = tanh(input @ weights.input + previous code @ weights.context)
    code    = layer(hidden)
    outputs = code @ weights.output

A perceptron is the case in which the layer does nothing and a sequence has one step. The loss is
half the squared error at a sequence's last step. Inputs end with a 1, for the hidden bias.
"""

from typing import Any, NamedTuple

import numpy as np

from longhold.compiling import inlined
from longhold.errors import DivergenceError
from longhold.expansions.layers import CompiledLayer, FixedLayer
from longhold.records import Sizes, record
from longhold.vectors import (
    add_rows,
    add_to_rows,
    clear,
    dot_rows,
    load,
    n_registers,
    padded,
    padded_zeros,
    store,
    tanh_in_place,
)

_LARGEST_HIDDEN_WEIGHTS = 1e15  # times the largest input, this is still finite in float32


@record
class Weights(NamedTuple):
    """All float32. An ensemble's have a first axis for the members."""

    input: np.ndarray  # (inputs, hidden)
    context: np.ndarray  # (code, hidden), or (0, hidden) without recurrence
    output: np.ndarray  # (code + 1, outputs); the last row is the bias

    def padded(self) -> "Weights":
        return Weights(*map(padded, self))

    def cut_like(self, other: "Weights") -> "Weights":
        return Weights(*(a[..., : b.shape[-1]] for a, b in zip(self, other, strict=True)))

    def check_shapes(self, sizes: Sizes, shapes: list[tuple[int | str, ...]]) -> None:
        for array, shape in zip(self, shapes, strict=True):
            sizes.array(array, np.float32, *shape)

    def refuse_divergence(self, limit: float, step_size: float) -> None:
        *hidden, output = (np.abs(array).max(initial=0) for array in self)
        if not (output <= limit and sum(hidden) <= _LARGEST_HIDDEN_WEIGHTS):  # NaN fails too
            raise DivergenceError(
                f"the weights diverged at step_size={step_size:g}, so none of these rows "
                "were learned; use a smaller step_size"
            )


class Activity(NamedTuple):
    """What the passes leave behind. The latest steps share a ring of slots."""

    hidden: np.ndarray  # (slots, hidden)
    deltas: np.ndarray  # (slots, hidden) downhill for the sums inside tanh
    units: np.ndarray  # (slots, capacity) the code's active units
    values: np.ndarray  # (slots, capacity)
    counts: np.ndarray  # (slots,) of active units
    pulls: np.ndarray  # (capacity,) downhill for one code's values
    outputs: np.ndarray  # (outputs,)
    errors: np.ndarray  # (outputs,) downhill for the outputs

    @classmethod
    def empty(cls, weights: Weights, capacity: int, depth: int) -> "Activity":
        *members, _, n_outputs = weights.output.shape
        ring = (*members, 2 ** depth.bit_length())
        return cls(
            hidden=padded_zeros(*ring, weights.input.shape[-1]),
            deltas=padded_zeros(*ring, weights.input.shape[-1]),
            units=np.zeros((*ring, capacity + 1), np.uint32),
            values=padded_zeros(*ring, capacity + 1),
            counts=np.zeros(ring, np.int64),
            pulls=padded_zeros(*members, capacity),
            outputs=padded_zeros(*members, n_outputs),
            errors=padded_zeros(*members, n_outputs),
        )


class Net(NamedTuple):
    """A network as kernels see it, with padded arrays."""

    weights: Weights
    layer: CompiledLayer
    activity: Activity
    scratch: Any
    every_input: np.ndarray
    bias: float  # the input of the output's bias: 1, or 0 for none
    depth: int  # the number of steps that an error goes back through

    @classmethod
    def over(
        cls, weights: Weights, layer: FixedLayer, *, has_output_bias: bool, depth: int
    ) -> "Net":
        """Kernels will change these padded `weights` in place."""
        activity = Activity.empty(weights, layer.capacity, depth)
        every_input = np.arange(weights.input.shape[-2], dtype=np.uint32)
        bias = float(has_output_bias)
        return cls(weights, layer.compiled, activity, layer.scratch(), every_input, bias, depth)


class Example(NamedTuple):
    steps: np.ndarray  # (steps, inputs)
    context: np.ndarray  # the code before the first step, or nothing


@inlined
def slot_of(net: Net, n_steps: int) -> int:
    """Where the activity after `n_steps` steps is kept."""
    return n_steps & (len(net.activity.counts) - 1)


@inlined
def first_step_back(net: Net, example: Example) -> int:
    """The earliest step that an error reaches."""
    return max(len(example.steps) - net.depth, 0)


@inlined
def forward(net: Net, example: Example) -> None:
    """Set `outputs`."""
    weights, (hidden, _, units, values, counts, _, outputs, _) = net.weights, net.activity
    slot = counts[0] = 0
    for unit in range(len(example.context)):
        if example.context[unit] != 0:
            units[0, counts[0]], values[0, counts[0]] = unit, example.context[unit]
            counts[0] += 1

    for step in range(len(example.steps)):
        before, slot = slot, slot_of(net, step + 1)
        sums = hidden[slot]
        clear(sums)
        add_rows(weights.input, net.every_input, example.steps[step], len(weights.input), sums)
        add_rows(weights.context, units[before], values[before], counts[before], sums)
        tanh_in_place(sums)
        counts[slot] = net.layer.fire(sums, net.scratch, units[slot], values[slot])

    units[slot, counts[slot]], values[slot, counts[slot]] = len(weights.output) - 1, net.bias
    clear(outputs)
    add_rows(weights.output, units[slot], values[slot], counts[slot] + 1, outputs)


@inlined
def compare(net: Net, target: np.ndarray) -> None:
    """Set the first `errors`, from the squared error."""
    for output in range(len(target)):
        net.activity.errors[output] = target[output] - net.activity.outputs[output]


@inlined
def backward(net: Net, example: Example) -> None:
    """Set `deltas` from `errors`. A fixed layer passes them straight through its active units."""
    hidden, deltas, units, _, counts, pulls, _, errors = net.activity
    readers, their_deltas = net.weights.output, errors
    for step in range(len(example.steps), first_step_back(net, example), -1):
        slot = slot_of(net, step)
        delta = deltas[slot]
        dot_rows(readers, units[slot], counts[slot], their_deltas, pulls)
        clear(delta)
        net.layer.pass_back(units[slot], pulls, counts[slot], delta)
        for at in range(n_registers(delta)):
            h = load(hidden[slot], at)
            store(delta, at, load(delta, at) - load(delta, at) * h * h)
        readers, their_deltas = net.weights.context, delta


@inlined
def descend(net: Net, example: Example, weights: Weights, step_size: float) -> None:
    """Add to `weights` a step down the gradient that `backward` found."""
    _, _, units, values, counts, _, _, errors = net.activity
    slot = slot_of(net, len(example.steps))
    add_to_rows(weights.output, units[slot], values[slot], counts[slot] + 1, errors, step_size)
    descend_hidden(net, example, weights, step_size)


@inlined
def descend_hidden(net: Net, example: Example, weights: Weights, step_size: float) -> None:
    _, deltas, units, values, counts, _, _, _ = net.activity
    for step in range(first_step_back(net, example), len(example.steps)):
        before, delta = slot_of(net, step), deltas[slot_of(net, step + 1)]
        inputs = example.steps[step]
        add_to_rows(weights.input, net.every_input, inputs, len(inputs), delta, step_size)
        add_to_rows(
            weights.context, units[before], values[before], counts[before], delta, step_size
        )


@inlined
def weighted_step(net: Net, example: Example, step_size: float, weight: float) -> float:
    """A heavy row takes a longer step, but like a repeated row it stops at its target."""
    if weight <= 1:
        return step_size * weight
    slot, power = slot_of(net, len(example.steps)), 1e-30
    for i in range(net.activity.counts[slot] + 1):
        power += net.activity.values[slot, i] ** 2
    return min(step_size * weight, max(step_size, 0.5 / power))
