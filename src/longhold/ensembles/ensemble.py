"""An ensemble's state, and the loop that runs it over rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from longhold.compiling import lean_kernel
from longhold.ensembles.estimates import (
    EACH,
    KINDS,
    LARGEST,
    NONE,
    SQUARED,
    set_errors,
)
from longhold.ensembles.members import Round, member, stack
from longhold.ensembles.parts import (
    Combiner,
    CompiledCombiner,
    CompiledDiversity,
    Diversity,
    Setting,
)
from longhold.estimators.learner import Batch
from longhold.expansions.layers import CompiledLayer, FixedLayer
from longhold.networks.draws import Clock
from longhold.networks.network import (
    Examples,
    Network,
    OutputMap,
    copy_into,
    example_at,
    examples,
)
from longhold.networks.passes import (
    Example,
    Net,
    backward,
    descend,
    forward,
    slot_of,
    weighted_step,
)
from longhold.records import Sizes, record
from longhold.sequences import Sequences


@record
@dataclass(frozen=True, eq=False)
class Layers(FixedLayer):
    """A layer for each member, all of one kind and size."""

    each: tuple[FixedLayer, ...]

    @property
    def stacking(self) -> tuple[int, ...]:
        return (len(self.each),)

    @property
    def n_hidden(self) -> int:
        return self.each[0].n_hidden

    @property
    def width(self) -> int:
        return self.each[0].width

    @property
    def capacity(self) -> int:
        return self.each[0].capacity

    def scratch(self) -> Any:
        return self.each[0].scratch()

    def compile(self) -> CompiledLayer:
        return stack([layer.compile() for layer in self.each])


class Opinions(NamedTuple):
    outputs: np.ndarray  # (rows, members, outputs)
    estimates: np.ndarray  # (rows, members, 0 or 1 or outputs) of their errors


@record
@dataclass
class Ensemble:
    networks: Network  # stacked: the members, then any that only estimate their errors
    n_members: int
    n_outputs: int  # not counting the estimates
    estimates: int  # their kind
    diversity: Diversity
    combiner: Combiner
    memories: tuple[Any, Any]  # of those two

    def check_sizes(self, sizes: Sizes) -> None:
        n_estimates = {NONE: 0, SQUARED: 1, LARGEST: 1, EACH: self.n_outputs}[self.estimates]
        kind, is_separate = needed_estimates(self.diversity, self.combiner)
        setting = Setting(self.n_members, has_classes=True, has_codes=True)
        memories = first_memories(self.diversity, self.combiner, setting, np.random.default_rng())
        if (
            self.networks.layer.stacking != (self.n_members * (1 + is_separate),)
            or self.networks.n_outputs != self.n_outputs + n_estimates
            or self.estimates != kind
            or _outline(self.memories) != _outline(memories)
        ):
            raise ValueError("the ensemble's parts do not fit together")

    def map_outputs(self, change: OutputMap) -> None:
        answers, estimates = np.split(self.networks.weights.output, [self.n_outputs], axis=-1)
        answers, estimates = (
            change(answers),
            change(estimates) if self.estimates == EACH else estimates,
        )
        self.networks.map_outputs(lambda _: np.concatenate([answers, estimates], axis=-1))
        self.n_outputs = answers.shape[-1]

    def learn(self, batch: Batch, clock: Clock) -> np.ndarray:
        repeats = self.diversity.repeats(clock, len(batch.weights), self.n_members)
        members, combined, _ = self._run(batch, repeats)
        self.networks.weights = members.weights.cut_like(self.networks.weights)
        return combined

    def predict(self, sequences: Sequences) -> np.ndarray:
        return self._run(_unlabelled(sequences), np.zeros((0, 0)))[1]

    def opinions(self, sequences: Sequences) -> Opinions:
        outputs = self._run(
            _unlabelled(sequences), np.zeros((0, 0)), n_each=self.networks.n_outputs
        )[2]
        answers, estimates = np.split(outputs, [self.n_outputs], axis=-1)
        return Opinions(
            answers[:, : self.n_members],
            self.diversity.first_estimate + estimates[:, -self.n_members :],
        )

    def refuse_divergence(self, limit: float) -> None:
        self.networks.refuse_divergence(limit)
        self.combiner.refuse_divergence(self.memories[1], limit)

    def _run(
        self, batch: Batch, repeats: np.ndarray, n_each: int = 0
    ) -> tuple[Net, np.ndarray, np.ndarray]:
        members = self.networks.compiled(batch.rows)
        outputs, errors = members.activity.outputs, members.activity.errors
        efficiencies, shares, repeats_now = np.zeros((3, self.n_members))
        combined_now, mean = np.zeros((2, self.n_outputs))
        round_ = Round(
            outputs=outputs,
            errors=errors,
            efficiencies=efficiencies,
            combined=combined_now,
            mean=mean,
            shares=shares,
            repeats=repeats_now,
            estimates=self.estimates,
            first_estimate=self.diversity.first_estimate,
            separate=len(outputs) - self.n_members,
        )
        rules = _Rules(
            self.diversity.compile(self.memories[0]),
            self.combiner.compile(self.memories[1]),
            self.networks.step_size,
        )
        lessons = _Lessons(batch.targets, batch.weights, repeats)
        combined = np.empty((len(batch.rows), self.n_outputs))
        each = np.empty((len(batch.rows), len(outputs), n_each))
        _run(members, rules, round_, examples(batch.rows), lessons, combined, each)
        return members, combined, each


def needed_estimates(diversity: Diversity, combiner: Combiner) -> tuple[int, bool]:
    """Their kind, and whether separate networks make them."""
    name, is_separate = diversity.estimates or combiner.estimates or (None, False)
    return KINDS[name], is_separate


def first_memories(
    diversity: Diversity, combiner: Combiner, setting: Setting, rng: np.random.Generator
) -> tuple[Any, Any]:
    return diversity.first_memory(setting, rng), combiner.first_memory(setting, rng)


def _outline(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    return (value.dtype, value.shape) if isinstance(value, np.ndarray) else type(value)


def _unlabelled(sequences: Sequences) -> Batch:
    return Batch(sequences, np.zeros((0, 0)), np.zeros(0))


class _Rules(NamedTuple):
    diversity: CompiledDiversity
    combiner: CompiledCombiner
    step_size: float


class _Lessons(NamedTuple):
    """Empty, to predict only."""

    targets: np.ndarray
    weights: np.ndarray
    repeats: np.ndarray


@lean_kernel
def _run(
    members: Net,
    rules: _Rules,
    round_: Round,
    examples: Examples,
    lessons: _Lessons,
    combined: np.ndarray,
    each: np.ndarray,
) -> None:
    for row in range(len(combined)):
        example = example_at(examples, row)
        _consult(members, example, round_)
        rules.combiner.combine(round_)
        copy_into(combined[row], round_.combined)
        for position in range(len(round_.outputs)):
            copy_into(each[row, position], round_.outputs[position])

        if len(lessons.targets):
            target = lessons.targets[row]
            copy_into(round_.repeats, lessons.repeats[row])
            set_errors(round_, target)
            rules.combiner.observe(round_, target)
            rules.diversity.diversify(round_, target)
            _train(members, example, round_, rules.step_size, lessons.weights[row])


@lean_kernel
def _consult(members: Net, example: Example, round_: Round) -> None:
    n_members = len(round_.repeats)
    for position in range(len(round_.outputs)):
        net = member(members, position)
        forward(net, example)
        if position < n_members:
            hidden = net.activity.hidden[slot_of(net, len(example.steps))]
            round_.efficiencies[position] = net.layer.efficiency(hidden, net.scratch)
    for answer in range(len(round_.mean)):
        round_.mean[answer] = 0
        for position in range(n_members):
            round_.mean[answer] += round_.outputs[position, answer] / n_members


@lean_kernel
def _train(members: Net, example: Example, round_: Round, step_size: float, weight: float) -> None:
    for position in range(len(round_.outputs)):
        repeats = round_.repeats[position % len(round_.repeats)]
        if repeats:
            net = member(members, position)
            backward(net, example)
            descend(
                net, example, net.weights, weighted_step(net, example, step_size, weight * repeats)
            )
