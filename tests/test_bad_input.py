"""Bad input gets an error that names the place, and the model stays as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from longhold import Classifier, Regressor
from longhold.expansions import Tiles


def with_last(table, column, value):
    return table.assign(**{column: [*table[column][:-1], value]})


BAD_TABLES = {
    "row 399, column 'amount': inf is infinite": lambda t: with_last(t, "amount", np.inf),
    "row 399, column 'amount': 1e.200 is beyond": lambda t: with_last(t, "amount", 1e200),
    "row 399, column 'visits': 'many' is not a number": lambda t: with_last(t, "visits", "many"),
    "row 399, column 'joined': 'soon' is not a date": lambda t: with_last(t, "joined", "soon"),
    "row 399, column 'joined': '2026-02-30' is not": lambda t: with_last(t, "joined", "2026-02-30"),
    "row 0, column 'amount': '202.* is not a number": lambda t: t.assign(amount=t.joined),
    "row 399: the label is missing": lambda t: with_last(t, "label", None),
    "row 0: the label is missing": lambda t: t.assign(label=""),
    "column 'city' is missing": lambda t: t.drop(columns="city"),
    "2 columns are named 'city'": lambda t: pd.concat([t, t.city], axis=1),
    "X is empty": lambda t: t[:0],
}


@pytest.mark.parametrize("method", ["partial_fit", "prequential"])
@pytest.mark.parametrize("n_learned", [30, 400], ids=["warming up", "calibrated"])
@pytest.mark.parametrize("message", BAD_TABLES)
def test_a_bad_table(customers, drift, method, n_learned, message):
    X = customers.drop(columns="label")
    model = Classifier(size=64, drift=drift).partial_fit(X[:n_learned], customers.label[:n_learned])
    before, bad = pickle.dumps(model), BAD_TABLES[message](customers.assign(label="new"))
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(bad.drop(columns="label"), bad.label)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (np.ones((2, 3)), [1, 2], None, "3 features, but Longhold is expecting 2"),
        (np.ones(2), [1, 2], None, "Reshape your data"),
        (np.ones((2, 4, 4)), [1, 2], None, r"expected a table.*\(2, 4, 4\)"),
        ([[1, 2], [3]], [1, 2], None, "row 1 has 1 values"),
        ([[1, 2], [3, "x"]], [1, 2], None, "row 1, column 1: 'x' is not a number"),
        (np.ones((2, 2)), [1, 2, 3], None, "X has 2 rows"),
        (np.ones((2, 2)), [1, np.nan], None, "row 1: the .* is missing"),
        (np.ones((2, 2)), [1, None], None, "row 1: the .* is missing"),
        (np.ones((2, 2)), [1, np.inf], None, "row 1: the .* is infinite"),
        (np.ones((2, 2)), None, None, "requires y"),
        (np.ones((2, 2)), [1, 2], [1, -1], "row 1: sample_weight"),
        (np.ones((2, 2)), [1, 2], [1], "sample_weight has shape"),
    ],
)
@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_a_bad_array(rng, estimator, X, y, weights, message):
    model = estimator(size=64).fit(rng.normal(size=(10, 2)), [0, 1] * 5)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, y, sample_weight=weights)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_last_row_of_a_million(rng, drift, method):
    X, y = rng.normal(size=(1_000_000, 2)), rng.integers(2, size=1_000_000)
    model = Classifier(size=64, drift=drift).fit(X[:100], y[:100])
    before, X[-1, 1] = pickle.dumps(model), -np.inf
    with pytest.raises(ValueError, match="row 999999, column 1: -inf"):
        getattr(model, method)(X, y + 2)
    assert pickle.dumps(model) == before


def test_interrupting_long_work_leaves_the_model_as_it_was(rng, drift, monkeypatch):
    X, y = rng.normal(size=(20_000, 2)), rng.integers(2, size=20_000)
    model = Classifier(size=64, drift=drift).fit(X[:100], y[:100])
    before, encode = pickle.dumps(model), Tiles.encode

    def encode_until_the_last_chunk(tiles, rows):
        if len(rows) < 10_000:
            raise KeyboardInterrupt
        return encode(tiles, rows)

    monkeypatch.setattr(Tiles, "encode", encode_until_the_last_chunk)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y + 2)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((2, 16)), r"expected images.*\(2, 16\)"),
        (np.ones((2, 4, 4, 2)), "row 0: the image has 2 channels"),
        ([np.ones((4, 4)), np.full((4, 4), np.nan)], "row 1: .* NaN"),
        ([np.ones((4, 4)), np.ones((0, 4))], "row 1: the image has no pixels"),
    ],
)
def test_bad_images(rng, X, message):
    model = Classifier(size=36).fit(rng.random((2, 4, 4)), [0, 1])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, [0, 2])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({"size": 10**6}, [[0.0]], [0], "'size' parameter"),
        ({"class_weight": {0: -1}}, [[0.0]], [0], "class_weight for 0"),
        ({"expansion": "filters"}, [[0.0]], [0], "filters need images"),
        ({}, np.ones((1, 20_000)), [0], "the limit is 16,384"),
        ({}, np.ones((1, 3, 32, 32)), [0], "with the channels last"),
        ({}, np.ones((20_000, 1)), np.arange(20_000), "the limit is 10,000"),
        ({}, np.ones((100, 1)), np.arange(100) + 0.5, "use a Regressor"),
        ({}, [[0.5], [1.5], ["x"]], [0, 1, 0], "row 2, column 0: 'x' is not a number"),
    ],
)
def test_a_refused_first_batch_leaves_no_model(settings, X, y, message):
    model = Classifier(**settings)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, y)
    assert vars(model) == settings | vars(Classifier(**settings))


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_steps_out_of_order(estimator):
    for model in estimator(), estimator(size=64).calibrate([[0], [1]]):
        with pytest.raises(NotFittedError, match="learned nothing yet"):
            model.predict([[0]])
    warming_up = estimator(size=64).partial_fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="already learned"):
        warming_up.calibrate([[5]])
    with pytest.raises(ValueError, match="no final calibration"):
        warming_up.blank()
