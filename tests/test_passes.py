"""The compiled passes and remedies, against plain NumPy."""

import copy

import numpy as np
import pytest

from longhold.estimators.learner import Batch
from longhold.expansions.feature_sign import random_atoms
from longhold.expansions.layers import NoLayer
from longhold.networks import (
    ActivationSharpening,
    DualNetworks,
    DualWeights,
    FeatureSign,
    Pseudorehearsal,
    RehearsalBuffer,
    SweepRehearsal,
    TargetVariationTrace,
    Trigger,
)
from longhold.networks.draws import Clock
from longhold.networks.network import Network
from longhold.networks.remedies import Remedied
from longhold.sequences import Sequences

N_INPUTS, N_OUTPUTS, STEP = 5, 18, 1 / 64
LAYERS = {
    "none": lambda rng: NoLayer(84),
    "trigger": lambda rng: Trigger.draw(20, 60, rng=rng),
    "feature-sign": lambda rng: FeatureSign(random_atoms(60, 20, rng), 1.0),
}


def draw_network(layer, rng, truncation=0):
    settings = {"step_size": STEP, "has_output_bias": True, "truncation": truncation}
    network = Network.draw(N_INPUTS, layer, rng=rng, initial_ranges=(0.5, 0.1), **settings)
    network.map_outputs(lambda rows: np.float32(rng.uniform(-0.2, 0.2, (len(rows), N_OUTPUTS))))
    return network


def draw_batch(rng, n_rows, length=1):
    steps = rng.normal(size=(n_rows * length, N_INPUTS)).astype(np.float32)
    return Batch(Sequences.of(steps, length), rng.normal(size=(n_rows, N_OUTPUTS)), np.ones(n_rows))


def run(weights, layer, steps, frozen=None, n_fixed=0):
    """The outputs, and each step's hidden values and code.

    Given those of another run, the layer is taken as linear in its active units, which is what
    passing an error straight through means; and the first `n_fixed` steps do not vary at all.
    """
    atoms = getattr(layer, "atoms", getattr(layer, "weights", np.eye(layer.width)).T)
    code, trace = np.zeros(layer.width), []
    for t, step in enumerate(steps):
        hidden = np.tanh(step @ weights[0] + code[: len(weights[1])] @ weights[1])
        if frozen is None:
            code = hidden if isinstance(layer, NoLayer) else layer.encode([hidden])[0]
        else:
            old_hidden, old_code = frozen[t]
            code = old_code + (t >= n_fixed) * (old_code != 0) * (atoms @ (hidden - old_hidden))
        trace.append((hidden, code))
    return np.r_[code, 1] @ weights[2], trace


def as_float64(network):
    return [array.astype(float) for array in network.weights]


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize(("length", "truncation"), [(1, 0), (3, 1), (4, 16), (9, 3)])
def test_a_step_follows_the_gradient(rng, layer, length, truncation):
    network = draw_network(LAYERS[layer](rng), rng, truncation)
    batch, before = draw_batch(rng, 1, length), as_float64(network)
    outputs, trace = run(before, network.layer, batch.rows.steps)
    np.testing.assert_allclose(network.predict(batch.rows)[0], outputs, atol=2e-4)
    np.testing.assert_allclose(network.descend(batch)[0], outputs, atol=2e-4)

    def loss(part, change):
        weights = [array + (change if i == part else 0) for i, array in enumerate(before)]
        n_fixed = length - (truncation or 1)
        outputs, _ = run(weights, network.layer, batch.rows.steps, trace, n_fixed)
        return np.square(outputs - batch.targets[0]).sum() / 2

    for part, (old, new) in enumerate(zip(before, network.weights, strict=True)):
        for direction in rng.normal(size=(3, *old.shape)):
            slope = (loss(part, 1e-6 * direction) - loss(part, -1e-6 * direction)) / 2e-6
            assert np.sum((old - new) * direction) / STEP == pytest.approx(slope, 2e-3, 2e-3)


def gradient_steps(weights, x, target):
    hidden = np.tanh(x @ weights[0])
    error = target - np.r_[hidden, 1] @ weights[2]
    delta = weights[2][:-1] @ error * (1 - hidden**2)
    return [STEP * np.outer(x, delta), weights[1], STEP * np.outer(np.r_[hidden, 1], error)], error


def under(remedy, rng, truncation=0):
    network = draw_network(NoLayer(12), rng, truncation)
    memory = remedy.first_memory(network)
    if isinstance(remedy, TargetVariationTrace):
        memory.last = np.zeros(N_OUTPUTS)
    return Remedied(network, remedy, memory)


def assert_weights_are(network, expected):
    for actual, wanted in zip(network.weights, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)


def test_sharpening(rng):
    pupil, batch = under(ActivationSharpening(3, 0.5), rng), draw_batch(rng, 6)
    weights = as_float64(pupil.network)
    for x, target in zip(batch.rows.steps, batch.targets, strict=True):
        hidden = np.tanh(x @ weights[0])
        extremes = np.where(hidden >= np.sort(hidden)[-3], 1, -1)
        weights[0] += STEP * np.outer(x, 0.5 * (extremes - hidden))
        weights = [*map(np.add, weights, gradient_steps(weights, x, target)[0])]
    pupil.learn(batch, Clock(0, 0))
    assert_weights_are(pupil.network, weights)


@pytest.mark.parametrize("between", ["targets", "errors"])
def test_trace(rng, between):
    pupil, batch = under(TargetVariationTrace(between), rng), draw_batch(rng, 6)
    batch.targets[3] = batch.targets[2]
    weights, last = as_float64(pupil.network), None
    for x, target in zip(batch.rows.steps, batch.targets, strict=True):
        steps, error = gradient_steps(weights, x, target)
        traced = target if between == "targets" else error
        traced = traced / np.linalg.norm(traced)
        distance, last = 1 if last is None else 1 - traced @ last, traced
        weights = [array + distance * step for array, step in zip(weights, steps, strict=True)]
    pupil.learn(batch, Clock(0, 0))
    assert_weights_are(pupil.network, weights)


def test_dual_weights(rng):
    pupil, batch = under(DualWeights(fast_share=0.7, decay=0.2), rng), draw_batch(rng, 6)
    slow = as_float64(pupil.network)
    fast = [0 * array for array in slow]
    for x, target in zip(batch.rows.steps, batch.targets, strict=True):
        for part, step in enumerate(gradient_steps([*map(np.add, slow, fast)], x, target)[0]):
            slow[part] += 0.3 * step
            fast[part] = 0.8 * fast[part] + 0.7 * step
    pupil.learn(batch, Clock(0, 0))
    assert_weights_are(pupil.network, map(np.add, slow, fast))


def test_the_rehearsal_buffer_loops_through_the_latest_rows(rng):
    pupil, batch = under(RehearsalBuffer(size=3, passes=2), rng, 4), draw_batch(rng, 4, length=2)
    plain = copy.deepcopy(pupil.network)
    plain.descend(batch.take(np.array(2 * [0] + 2 * [1, 0] + 2 * [2, 0, 1] + 2 * [3, 1, 2])))
    pupil.learn(batch, Clock(0, 0))
    assert_weights_are(pupil.network, plain.weights)


def test_sweep_rehearsal_keeps_an_even_bounded_sample(rng):
    pupil, batch = under(SweepRehearsal(capacity=200), rng), draw_batch(rng, 5_000)
    batch.targets[:, 0] = np.linspace(0, 1, 5_000)
    pupil.learn(batch, Clock(0, 0))
    ages = pupil.memory.batch.targets[:, 0]
    assert len(set(ages)) == 200
    assert np.histogram(ages, 4, (0, 1))[0].min() > 35


def test_pseudopatterns_are_the_networks_answers_to_noise_like_its_inputs(rng):
    pupil = under(Pseudorehearsal(consolidate_every=500, n_consolidated=300), rng, 4)
    batch = draw_batch(rng, 500, length=3)
    batch.rows.steps[:, 0] += 2
    pupil.learn(batch, Clock(0, 0))
    rows, targets, _ = pupil.memory.answers.batch
    np.testing.assert_array_equal(targets, pupil.predict(rows))
    assert rows.lengths.tolist() == [3] * 300
    np.testing.assert_allclose(rows.steps.mean(axis=0), [2, 0, 0, 0, 0], atol=0.15)


def test_the_memory_network_comes_to_answer_like_the_first(rng):
    pupil, batch = under(DualNetworks(None, n_consolidated=3_000), rng), draw_batch(rng, 300)
    batch.targets[:] += 2
    pupil.learn(batch, Clock(0, 0))

    def gap():
        return np.abs(pupil.memory.answers.predict(batch.rows) - pupil.predict(batch.rows)).mean()

    before = gap()
    pupil.remedy.consolidate(pupil, Clock(0, 300))
    assert gap() < before / 10
