import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits

import longhold
from longhold.cli.options import Method
from longhold.ensembles import EnsembleClassifier, EnsembleRegressor
from longhold.experiments import accuracy_matrix, classes_withdrawn, mean_accuracy
from longhold.experiments.coop2013.clusters import draw_clusters
from longhold.experiments.coop2013.recall import draw_cues
from longhold.networks import (
    REMEDIES,
    DivergenceError,
    ElmanClassifier,
    ElmanRegressor,
    FeatureSign,
    FELClassifier,
    FELRegressor,
    MLPClassifier,
    MLPRegressor,
    Pseudorehearsal,
    RecurrentFELClassifier,
    RecurrentFELRegressor,
)

SMALL = {"hidden": 16, "size": 64}
OFTEN = REMEDIES | {"pseudorehearsal": Pseudorehearsal(consolidate_every=70)}
ESTIMATORS = [
    MLPClassifier(),
    MLPRegressor(),
    FELClassifier(**SMALL),
    FELRegressor(expansion="feature-sign", **SMALL),
    EnsembleClassifier(member=FELClassifier(**SMALL), n_members=3),
    EnsembleRegressor(member=FELRegressor(**SMALL), n_members=3),
    ElmanRegressor(),
    RecurrentFELClassifier(**SMALL),
    *(MLPClassifier(remedy=remedy) for remedy in OFTEN.values()),
    *(ElmanRegressor(remedy=remedy, hidden=16) for remedy in OFTEN.values()),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: repr(e)[:60])


def stream_for(estimator, n_rows=1_200):
    """A class that comes late and sorts first, or quantities that outgrow their first rows."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, 3))
    y = np.where(X[:, 0] > 0, "up", "down")
    y[400:][X[400:, 1] > 1] = "apex"
    if not is_classifier(estimator):
        y = 1e4 + X[:, :2] * np.where(np.arange(n_rows) < 500, 1, 20)[:, None]
    if hasattr(estimator, "truncation"):
        X = [np.r_[rng.normal(size=(row % 3, 3)), [x]] for row, x in enumerate(X)]
    return X, y


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@each_estimator
def test_batching_saving_and_pickling_make_no_difference(estimator, tmp_path):
    X, y = stream_for(estimator)
    whole, pieces = clone(estimator).partial_fit(X, y), clone(estimator)
    for start, stop in zip([0, 1, 100, 300, 450], [1, 100, 300, 450, None], strict=True):
        pieces.partial_fit(X[start:stop], y[start:stop]).save(tmp_path / "model")
        pieces = pickle.loads(pickle.dumps(longhold.load(tmp_path / "model")))
    assert type(pieces) is type(estimator)
    assert pieces.n_samples_seen_ == len(y)
    np.testing.assert_allclose(answers(pieces, X), answers(whole, X), atol=1e-3)


@given(cuts=st.lists(st.integers(1, 599), max_size=6, unique=True))
def test_any_batching_gives_the_same_predictions_along_the_way(cuts):
    X, y = stream_for(FELRegressor(), 600)
    model, edges = FELRegressor(**SMALL), [0, *sorted(cuts), 600]
    parts = [model.prequential(X[a:b], y[a:b]) for a, b in itertools.pairwise(edges)]
    whole = FELRegressor(**SMALL).prequential(X, y)
    np.testing.assert_allclose(np.ma.concatenate(parts)[1:], whole[1:])


@pytest.mark.parametrize("estimator", [MLPRegressor(), MLPRegressor(remedy="sweep-rehearsal")])
def test_prequential_predicts_before_it_learns(estimator):
    X, y = stream_for(estimator, 520)
    weights = np.arange(520) % 7 != 3
    predictions = clone(estimator).prequential(X, y, weights)
    for row in 3, 16, 255, 500, 503:
        earlier = clone(estimator).partial_fit(X[:row], y[:row], weights[:row])
        np.testing.assert_allclose(predictions[row], earlier.predict(X[[row]])[0], rtol=1e-6)


@pytest.mark.parametrize(
    "estimator", [MLPClassifier(), FELClassifier(), EnsembleClassifier(passes=40)]
)
def test_every_kind_of_column(estimator, customers):
    X, y = customers.drop(columns="label"), customers.label
    model = clone(estimator).fit(X[:300], y[:300])
    assert model.score(X[300:][X.columns[::-1]], y[300:]) > 0.9
    assert model.n_samples_seen_ == 300


def test_images_of_mixed_sizes():
    digits = load_digits()
    images = [image.repeat(1 + row % 2, axis=0) for row, image in enumerate(digits.images[:500])]
    model = MLPClassifier(passes=8).fit(images, digits.target[:500])
    assert model.score(digits.images[500:800], digits.target[500:800]) > 0.8


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("estimator", [MLPRegressor(passes=20), FELRegressor(passes=60)])
def test_units_do_not_matter(rng, estimator, unit):
    X = rng.normal(size=(1_000, 2))
    y = np.c_[unit * (1e3 + np.sin(X[:, 0])), X[:, 1] / unit]
    model = clone(estimator).fit(unit * X[:800], y[:800])
    assert model.score(unit * X[800:], y[800:]) > 0.8
    mean, std = model.predict(unit * X[800:], return_std=True)
    assert 0.8 < np.mean(np.abs(mean - y[800:]) < 2 * std) < 1


def test_several_labels_for_each_row(rng, tmp_path):
    X = rng.normal(size=(2_000, 2))
    y = pd.DataFrame({"side": np.where(X[:, 0] > 0, "right", "left"), "is_high": X[:, 1] > 0})
    y.loc[(y.index > 500) & (X[:, 0] > 1), "side"] = "far"
    model = MLPClassifier().partial_fit(X[:500], y[:500]).practise(X[501:], y[501:])
    model.save(tmp_path / "model")
    model = longhold.load(tmp_path / "model")
    assert [c.tolist() for c in model.classes_] == [["far", "left", "right"], [False, True]]
    assert [p.shape for p in model.predict_proba(X[:4])] == [(4, 3), (4, 2)]
    assert model.score(X[501:], y[501:]) > 0.9
    with pytest.raises(ValueError, match="y has 1 columns, but the model has 2"):
        model.partial_fit(X, y.side)


@pytest.mark.parametrize(
    ("estimator", "least", "most"),
    [
        (MLPClassifier(), 0, 0.7),
        (MLPClassifier(remedy="pseudorehearsal"), 0.95, 1),
        (MLPClassifier(remedy="sweep-rehearsal"), 0.95, 1),
        (FELClassifier(), 0.9, 1),
        (EnsembleClassifier(), 0.95, 1),
    ],
    ids=repr,
)
def test_what_is_left_of_withdrawn_classes(estimator, least, most):
    scenario = classes_withdrawn(*draw_clusters(None, 0), [2, 3], 0.75, n_steps=50_000)
    assert least <= mean_accuracy(accuracy_matrix(clone(estimator), scenario)) <= most


@pytest.mark.parametrize(
    "estimator",
    [
        MLPRegressor(step_size=1.0),
        MLPRegressor(step_size=1.0, remedy="rehearsal-buffer"),
        FELRegressor(step_size=50.0),
        FELRegressor(step_size=50.0, expansion="feature-sign", **SMALL),
        EnsembleRegressor(member=FELRegressor(step_size=50.0)),
    ],
    ids=lambda e: repr(e)[:60],
)
def test_divergence_leaves_the_last_good_model(estimator):
    X, y = stream_for(estimator)
    model = clone(estimator).calibrate(X).partial_fit(X[:1], y[:1])
    before = pickle.dumps(model)
    with pytest.raises(DivergenceError, match=r"step_size=(1|50),"):
        model.partial_fit(X, y)
    assert model.n_samples_seen_ == 1
    np.testing.assert_array_equal(model.predict(X), pickle.loads(before).predict(X))


@pytest.mark.parametrize("scale", [True, False])
def test_wild_input_and_heavy_rows_give_finite_predictions(rng, scale):
    X = rng.normal(size=(400, 3))
    model = MLPRegressor(scale=scale).partial_fit(X, X[:, 0], np.where(X[:, 1] > 2, 1e9, 1))
    assert np.isfinite(model.predict([[1e99, -1e99, np.nan]])).all()
    assert model.score(X, X[:, 0]) > 0.5


def test_a_given_dictionary_is_used(rng):
    X = rng.normal(size=(50, 3))
    model = FELRegressor(expansion=FeatureSign(rng.normal(size=(23, 7)), 0.5), passes=1)
    assert model.fit(X, X[:, 0]).encode(X).shape == (50, 23)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MLPClassifier(remedy="sleep"), "'remedy' parameter"),
        (MLPClassifier(step_size=0), "'step_size' parameter"),
        (MLPClassifier(hidden=1, remedy="sharpening"), "cannot sharpen 2 of 1"),
        (FELClassifier(size=4), "cannot be triggered in a layer of 4"),
        (FELClassifier(hidden=10**6), "'hidden' parameter"),
        (FELClassifier(scale=False), "numbers alone"),
    ],
)
def test_bad_settings(estimator, message, customers):
    with pytest.raises(ValueError, match=message):
        estimator.fit(customers[["amount", "city"]], customers.label)


@pytest.mark.parametrize(
    "estimator", [ElmanClassifier(), RecurrentFELClassifier(hidden=32, size=128)]
)
def test_recurrent_networks_remember(estimator):
    (X, y), test = draw_cues(None, 0)
    assert clone(estimator).fit(X[:2_000], y[:2_000]).score(*test) > 0.95


@pytest.mark.parametrize("kind", [ElmanRegressor, RecurrentFELRegressor])
def test_stepping_equals_whole_sequences(rng, kind):
    X, y = [rng.normal(size=(n, 2)) for n in (7, 2, 1, 9)], rng.normal(size=4)
    whole = kind(truncation=3, hidden=16).calibrate(X).partial_fit(X, y)
    stepped = whole.blank()
    assert stepped.step(X[0][0]) is None
    for sequence, target in zip(X, y, strict=True):
        stepped.reset()
        for x in sequence[:-1]:
            stepped.step(x)
        stepped.step(sequence[-1], target)
    stepped.reset()
    prefixes = [X[3][: n + 1] for n in range(9)]
    np.testing.assert_allclose([stepped.step(x) for x in X[3]], whole.predict(prefixes), atol=1e-5)


def test_learning_at_every_step_of_an_endless_sequence(rng):
    values, model = rng.normal(size=1_500), ElmanRegressor(truncation=2, hidden=16, step_size=0.03)
    predictions = [model.step(now, before) for before, now in itertools.pairwise(values)]
    assert np.corrcoef(predictions[-300:], values[-301:-1])[0, 1] > 0.9


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_sequences_of_data_frames(frame):
    X = [frame({"event": ["open", *["wait"] * n, "close"][n % 2 :], "n": 0.0}) for n in range(4)]
    model = ElmanClassifier().fit(X, ["opened", "never"] * 2)
    assert model.predict(X).tolist() == ["opened", "never"] * 2
    for first in X[0][:1], {"n": 0, "event": "open"}, pd.Series({"n": 0, "event": "open"}):
        model.reset().step(first)
        assert model.step(["close", 0]) == "opened"


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "one or more sequences"),
        ([np.ones((2, 2)), np.ones((0, 2))], r"sequence 1 has the shape \(0, 2\)"),
        ([np.ones((2, 2)), np.ones((2, 3))], r"columns of sequence 1 \(3\)"),
        ([np.ones((2, 2)), [[1, 1], [1, np.inf]]], "sequence 1, row 1, column 1: inf"),
    ],
)
def test_bad_sequences(X, message):
    with pytest.raises(ValueError, match=message):
        ElmanClassifier().fit(X, [0, 1])


def test_every_remedy_is_a_method():
    assert set(REMEDIES) < set(Method)


@pytest.mark.parametrize("method", ["mlp", "fel", "feature-sign", "ensemble", "sweep-rehearsal"])
def test_the_command_line(run, customers, method):
    customers.sort_values("label").to_csv("a.csv", index=False)
    run(f"learn m a.csv --target label --method {method}")
    assert f'"method": "{method}"' in run("info m --json").stdout
    assert "accuracy 0.9" in run("score m a.csv").stdout.replace("1.0000", "0.9")
    assert len(run("predict m a.csv").stdout.splitlines()) == 401
    assert "--method differs" in run("learn m a.csv --method default", status=1).stderr
    assert "cannot forget" in run("forget m a.csv", status=1).stderr


def test_the_command_line_refuses_what_does_not_apply(run, customers):
    customers.to_csv("a.csv", index=False)
    assert "has none" in run("learn m a.csv --target label --method mlp --size 64", status=1).stderr
    assert "--drift" in run("learn m a.csv --target label --method fel --drift", status=1).stderr
    ElmanClassifier().partial_fit([[1, 2]], [0]).save("m")
    assert "reads sequences" in run("predict m a.csv", status=1).stderr
