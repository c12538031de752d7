"""Each readout against its textbook form, in dense float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from longhold.codes import GRAIN, Code
from longhold.readouts import AdaptiveReadout, ExactReadout
from longhold.readouts.drift import filtering, mixing
from longhold.readouts.gram import Gram

RIDGE = 3.0


def random_code(rng, n_rows, n_blocks=6, n_terms=5, largest=4):
    cells = rng.integers(32, size=(n_rows, n_blocks)) + 32 * np.arange(n_blocks)
    dense = rng.integers(-largest * GRAIN, largest * GRAIN, (n_rows, n_terms)) / GRAIN
    return Code(cells.astype(np.uint16), dense.astype(np.float32), 32 * n_blocks)


def ridge_regression(code, targets, weights):
    """The coefficients for centred targets, the mean, and the covariance."""
    rows, mean = code.to_array(), np.average(targets, axis=0, weights=weights)
    covariance = np.linalg.inv(rows.T * weights @ rows + RIDGE * np.eye(code.width))
    return covariance @ (rows.T * weights) @ (targets - mean), mean, covariance


@pytest.mark.parametrize("n_blocks", [0, 3, 9])
def test_products_with_a_code(rng, n_blocks):
    code, values = random_code(rng, 700, n_blocks), rng.integers(-1, 2, (700, 300)).astype(float)
    matrix = rng.normal(size=(code.width, 300))
    assert_allclose(code @ matrix, code.to_array() @ matrix, atol=1e-10)
    expected = matrix + code.to_array().T @ values
    code.add_outer_products(values, matrix)
    assert_allclose(matrix, expected)


@pytest.mark.parametrize("largest", [2, 12, 255], ids=["float32", "in runs", "float64"])
def test_the_gram_matrix_is_exact_and_packs_without_loss(rng, largest):
    code = random_code(rng, 4000, n_terms=40, largest=largest)
    gram = Gram(np.zeros((code.width, code.width)), code.n_cells)
    for part in slice(0, 1), slice(1, 3990), slice(3990, 4000):
        gram.add(code[part], np.ones(len(code[part])))
    expected = np.triu(code.to_array().T @ code.to_array())
    assert_array_equal(np.triu(gram.upper()), expected)
    assert_array_equal(Gram.unpack(**gram.pack()).upper(), expected)


@pytest.mark.parametrize("n_blocks", [0, 6])
@pytest.mark.parametrize("steps", [[50], [900], [900, 1, 1, 7], [300, 200, 1, 380, 380, 5]])
def test_the_exact_readout_is_ridge_regression_however_its_cache_got_there(rng, n_blocks, steps):
    n_rows = sum(steps)
    code, probe = random_code(rng, n_rows, n_blocks), random_code(rng, 20, n_blocks)
    targets, weights = rng.normal(5, 1, (n_rows, 2)), rng.choice([0, 0.5, 1, 3], n_rows)
    readout = ExactReadout.empty(code.width, code.n_cells, 2, RIDGE)
    for end, step in zip(np.cumsum(steps), steps, strict=True):
        part = slice(end - step, end)
        readout.learn(code[part], targets[part], weights[part])
        readout.predict(probe), readout.noise()

    coefficients, mean, covariance = ridge_regression(code, targets, weights)
    rows = probe.to_array()
    assert_allclose(readout.predict(probe), rows @ coefficients + mean, atol=1e-9)
    assert_allclose(readout.leverage(probe), np.diag(rows @ covariance @ rows.T), atol=1e-9)
    errors = targets - mean - code.to_array() @ coefficients
    loss = weights @ errors**2 + RIDGE * (coefficients**2).sum(axis=0)
    assert_allclose(readout.noise(), loss / weights.sum())


@pytest.mark.parametrize(("n_blocks", "n_terms"), [(0, 1_000), (40, 5)])
def test_first_rows_are_solved_without_a_factorisation(rng, monkeypatch, n_blocks, n_terms):
    code, probe = (random_code(rng, n_rows, n_blocks, n_terms) for n_rows in (460, 20))
    targets, weights = rng.normal(5, 1, (460, 2)), rng.choice([0, 0.5, 1, 3], 460)
    readout = ExactReadout.empty(code.width, code.n_cells, 2, RIDGE)
    for part in slice(100), slice(100, 460):
        readout.learn(code[part], targets[part], weights[part])
    monkeypatch.delattr(Gram, "factor")
    coefficients, mean, _ = ridge_regression(code, targets, weights)
    assert_allclose(readout.predict(probe), probe.to_array() @ coefficients + mean, atol=1e-9)


def test_exact_prequential_outputs_come_from_the_earlier_rows_only(rng):
    code, targets = random_code(rng, 500), rng.normal(size=(500, 2))
    weights = np.r_[1, rng.choice([0, 1, 2], 499)]
    outputs = ExactReadout.empty(code.width, code.n_cells, 2, RIDGE).prequential(
        code, targets, weights
    )
    for row in 1, 2, 191, 192, 385, 499:
        coefficients, mean, _ = ridge_regression(code[:row], targets[:row], weights[:row])
        expected = code[row : row + 1].to_array()[0] @ coefficients + mean
        assert_allclose(outputs[row], expected, atol=1e-9)


def plain_adaptive(code, targets, weights):
    n_blocks, n_cells, n_terms = code.cells.shape[1], code.n_cells, code.dense.shape[1]
    coefficients = np.zeros((4, code.width + 1, targets.shape[1]))
    variances, products, mixture = np.ones((4, code.width + 1)), np.zeros((4, 4)), np.full(4, 0.25)
    shares = np.where(np.arange(n_blocks) < n_blocks // 4, filtering.COARSE_PRIOR[:, None], 1.0)
    mean, power, predictions = np.zeros(n_terms), 0.0, []
    for step, (row, target, weight) in enumerate(
        zip(code.to_array(), targets, weights, strict=True)
    ):
        cells, centred = row[:n_cells], row[n_cells:] - mean
        outputs = np.r_[cells, centred, 1] @ coefficients
        predictions.append(mixture @ outputs)

        errors = target - outputs
        products = mixing.DISCOUNT * products + weight * errors @ errors.T
        ridge = mixing.MIXING_RIDGE * products.diagonal().min()
        mixture = np.linalg.solve(products + ridge * np.eye(4), np.ones(4))
        mixture /= mixture.sum()

        mean = mean + centred / (step + 1)
        centred = centred * (step > 0)
        power += (centred @ centred - power) / (step + 1)
        unit = 1 / max(power, 1)
        values = np.r_[cells, centred, 1]
        priors = np.zeros((4, code.width + 1))
        priors[:, code.cells[step]] = shares / shares.sum(axis=1, keepdims=True)
        priors[:, n_cells:-1], priors[:, -1] = (
            filtering.DENSE_VARIANCE * unit,
            filtering.INTERCEPT_VARIANCE,
        )
        activity = np.r_[cells, np.minimum(1, n_terms * unit * centred**2), 1]
        variances += np.outer(filtering.PROCESS_NOISE, activity)
        innovation = variances * priors @ values**2 + filtering.MEASUREMENT_NOISE / weight
        gains = variances * priors * values / innovation[:, None]
        variances *= 1 - gains * values
        coefficients += gains[:, :, None] * errors[:, None, :]
    return np.array(predictions)


@pytest.mark.parametrize("n_outputs", [3, 4, 9])
def test_the_adaptive_readout_matches_plain_kalman_filters(rng, n_outputs):
    code, targets, weights = (
        random_code(rng, 300),
        rng.normal(size=(300, n_outputs)),
        rng.uniform(0.5, 2, 300),
    )
    expected = plain_adaptive(code, targets, weights)
    readout = AdaptiveReadout.empty(code.width, code.n_cells, n_outputs)
    assert_allclose(
        readout.prequential(code[:-1], targets[:-1], weights[:-1]), expected[:-1], atol=1e-4
    )
    assert_allclose(readout.predict(code[-1:]), expected[-1:], atol=1e-4)


def test_an_idle_input_does_not_wind_the_variances_up(rng):
    row = random_code(rng, 1)
    readout = AdaptiveReadout.empty(row.width, row.n_cells, 1)
    idle, largest = Code.concatenate([row] * 5000), []
    for _ in range(2):
        readout.learn(idle, np.ones((5000, 1)), np.ones(5000))
        largest.append(readout.state.variances.max())
    assert largest[1] <= 1.01 * largest[0]


def test_outputs_that_arrive_late_are_as_if_they_had_been_there(rng):
    code, labels = random_code(rng, 200), rng.integers(30, size=200)
    expected = AdaptiveReadout.empty(code.width, code.n_cells, 30)
    expected.learn(code, np.eye(30)[labels], np.ones(200))
    readout, seen = AdaptiveReadout.empty(code.width, code.n_cells, 0), np.zeros(30, bool)
    for row, label in enumerate(labels):
        if not seen[label]:
            readout.insert_outputs(np.array([seen[:label].sum()]))
            seen[label] = True
        readout.learn(code[row : row + 1], np.eye(30)[None, label].compress(seen, 1), np.ones(1))
    assert readout.state.coefficients.shape[1] > seen.sum()
    assert_allclose(readout.predict(code), expected.predict(code)[:, seen], atol=1e-5)
