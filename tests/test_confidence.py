"""The discriminants, the probabilities and familiarity."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import roc_auc_score

from longhold import Classifier, Regressor
from longhold.codes import Code
from longhold.readouts import ExactReadout
from longhold.readouts.discriminant import PSEUDO_ROWS, USUAL_TEMPERING, _newness

RIDGE = 3.0


def plain_discriminants(codes, targets, new):
    counts = targets.sum(axis=0) + PSEUDO_ROWS
    means = targets.T @ codes / counts[:, None]
    scatter = codes.T @ codes - means.T * counts @ means + RIDGE * np.eye(codes.shape[1])
    directions = np.linalg.solve(scatter / len(codes), means.T)
    products, pairs = means @ directions, np.outer(counts - PSEUDO_ROWS, counts - PSEUDO_ROWS)
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    usual = np.sum(pairs * distances) / (pairs.sum() - pairs.trace() + PSEUDO_ROWS)
    shares, temperature = targets.mean(axis=0), np.sqrt(1 + USUAL_TEMPERING * usual)
    to_mean = products.diagonal() - 2 * products @ shares + shares @ products @ shares
    likelihoods = new @ directions - products.diagonal() / 2
    likelihoods += _newness(counts - PSEUDO_ROWS, shares) * to_mean / 2
    return likelihoods / temperature + np.log(counts) * (1 + 1 / temperature) / 2


def test_scores_are_linear_discriminants_however_they_were_reached(rng):
    labels = np.r_[rng.integers(3, size=250), rng.integers(4, size=250)]
    codes, targets = (
        np.rint(16 * (rng.normal(size=(500, 9)) + np.eye(9)[labels])) / 16,
        np.eye(4)[labels],
    )
    code, weights = Code.of_dense(codes.astype(np.float32)), np.ones(500)
    readout = ExactReadout.empty(9, 0, 4, RIDGE, has_classes=True)

    along_the_way = readout.prequential(code[:450], targets[:450], weights[:450])
    for row in 1, 100, 255, 449:
        expected = plain_discriminants(codes[:row], targets[:row], codes[row])
        assert_allclose(along_the_way[row], expected, atol=1e-7)
    for start, stop in (450, 451), (451, 500):
        readout.learn(code[start:stop], targets[start:stop], weights[start:stop])
        assert_allclose(
            readout.predict(code), plain_discriminants(codes[:stop], targets[:stop], codes)
        )


@pytest.mark.parametrize(("n_classes", "separation"), [(2, 0.7), (6, 1.3)])
def test_confidence_is_about_the_accuracy(drift, n_classes, separation):
    X, y = make_classification(
        12_000, 9, n_informative=7, n_classes=n_classes, class_sep=separation, random_state=11
    )
    probabilities = Classifier(drift=drift).fit(X[:8_000], y[:8_000]).predict_proba(X[8_000:])
    accuracy = np.mean(probabilities.argmax(axis=1) == y[8_000:])
    assert 0.6 < accuracy < 0.95
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_unseen_digits_are_unfamiliar(drift):
    digits = load_digits()
    X, y = digits.images[::2], digits.target[::2]
    model = Classifier(drift=drift, size=1_024).fit(X[y < 5], y[y < 5])
    familiarity = model.familiarity(digits.images[1::2])
    assert 0 < familiarity.min() < familiarity.max() <= 1
    assert roc_auc_score(digits.target[1::2] < 5, familiarity) > (0.85 if drift else 0.97)


def test_a_far_row_is_unfamiliar_to_a_regressor(rng, drift):
    X = rng.normal(size=(1_000, 3))
    model = Regressor(drift=drift, size=1_024).fit(X, X[:, 0])
    assert model.familiarity([[0, 30, -30]]) < np.quantile(model.familiarity(X), 0.05)


def test_the_command_line_adds_a_column(run, customers):
    is_north = customers.label == "north"
    customers[~is_north].to_csv("known.csv", index=False)
    customers.to_csv("all.csv", index=False)
    run("learn m known.csv --target label --size 512")
    table = pd.read_csv(io.StringIO(run("predict m all.csv --familiarity").stdout))
    assert list(table) == ["prediction", "confidence", "familiarity"]
    assert roc_auc_score(~is_north, table.familiarity) > 0.95
    run("learn net known.csv --target label --method mlp")
    assert "default method" in run("predict net all.csv --familiarity", status=1).stderr
