import datetime as dt
import pickle

import numpy as np
import pytest

import longhold

pytest.importorskip("river")

from river import checks, datasets, evaluate, feature_extraction, metrics, preprocessing

from longhold.estimators import Calibration
from longhold.estimators.columns import already_read
from longhold.river import Classifier, Regressor


def accuracy(model, stream):
    return evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get()


@pytest.mark.parametrize("model", [Classifier(size=32, drift=True), Regressor(size=32)], ids=str)
def test_rivers_own_checks(model):
    checks.check_estimator(model)


def test_it_runs_in_pipelines(drift):
    classifier = preprocessing.StandardScaler() | Classifier(drift, size=512)
    assert accuracy(classifier, datasets.Phishing()) > 0.87
    regressor = preprocessing.StandardScaler() | Regressor(drift, size=512)
    assert (
        evaluate.progressive_val_score(datasets.TrumpApproval(), regressor, metrics.MAE()).get() < 1
    )


@pytest.mark.parametrize(
    ("kind", "plain"), [(Classifier, longhold.Classifier), (Regressor, longhold.Regressor)]
)
def test_the_shortcuts_give_what_the_estimator_would(rng, drift, kind, plain):
    X, weights = rng.normal(size=(400, 3)), rng.integers(1, 3, 400)
    y = (X[:, 0] > 0) + 2 * (np.arange(400) > 300) * (X[:, 1] > 1)
    model, rows = kind(drift, size=256), [dict(enumerate(x)) for x in X.tolist()]
    predicted = []
    for x, label, weight in zip(rows, y.tolist(), weights, strict=True):
        predicted.append(model.predict_one(x))
        model.learn_one(x, label, weight)

    read, calibration = np.array([model._keys.read(x) for x in rows]), Calibration()
    calibration.expect(model._keys.columns)
    calibration.add(already_read(read[:256]), weights[:256])
    reference = plain(drift=drift, size=256).calibrate(calibration)
    expected = reference.prequential(already_read(read), y, weights)
    np.testing.assert_allclose(predicted[256:], expected[256:], atol=1e-4)


@pytest.mark.parametrize("values", [(-3.0, 5.0), (0.001, 0.002), ("red", "blue")])
def test_a_key_first_seen_late_still_counts(rng, drift, values):
    model = Classifier(drift, size=1024)
    for _ in range(300):
        model.learn_one({"a": rng.normal(), "b": rng.normal()}, int(rng.integers(2)))
    late = [
        ({"a": rng.normal(), "b": rng.normal(), "new": values[y]}, y)
        for y in rng.integers(2, size=400)
    ]
    accuracy(model, late[:300])
    assert accuracy(model, late[300:]) > 0.9


def test_after_the_warm_up_no_order_of_rows_or_keys_matters(rng):
    stream = [
        (
            {f"k{j}": rng.normal() for j in rng.choice(4 if row < 256 else 30, 3, replace=False)},
            row % 3,
        )
        for row in range(400)
    ]
    backwards = [(dict(reversed(x.items())), y) for x, y in stream[:255:-1]]
    first, second = Classifier(size=128), Classifier(size=128)
    for model, rows in (first, stream), (second, stream[:256] + backwards):
        for x, y in rows:
            model.learn_one(x, y)
    for x, _ in stream[-20:]:
        assert first.predict_proba_one(x) == pytest.approx(second.predict_proba_one(x), abs=1e-6)


def test_words_categories_and_dates_are_learned(rng):
    words = [["spam", "win", "prize"], ["meeting", "notes", "agenda"]]
    filler = [f"word{j}" for j in range(300)]
    texts = [
        (" ".join([rng.choice(words[y]), *rng.choice(filler, 4)]), y)
        for y in rng.integers(2, size=500)
    ]
    assert accuracy(feature_extraction.BagOfWords() | Classifier(size=512), texts) > 0.85

    start = dt.datetime(2026, 1, 1)
    visits = [
        {"at": start + dt.timedelta(hours=int(h)), "shop": "ab"[h % 2]}
        for h in rng.integers(9000, size=500)
    ]
    stream = [(x, x["shop"] + str(x["at"].hour >= 12)) for x in visits]
    assert accuracy(Classifier(size=512), stream) > 0.8


@pytest.mark.parametrize("n_rows", [3, 4, 300])
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ({"a": np.inf}, 1, "feature 'a': inf"),
        ({"b": [1, 2]}, 1, "feature 'b'"),
        ({"a": 1.0}, None, "label is missing"),
    ],
)
def test_a_bad_row_changes_nothing(n_rows, x, y, message):
    model = Classifier(drift=True, size=32)
    for row in range(n_rows):
        model.learn_one({"a": row}, row % 2)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.learn_one(x, y)
    assert pickle.dumps(model) == before
