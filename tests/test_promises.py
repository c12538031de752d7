"""Order, batching and predicting change nothing, and no rows are kept."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import N_ROWS, assert_same_sums, data, every_input, fitted, seeds, take

from longhold import Classifier, Regressor
from longhold.estimators import Calibration

cuts = st.lists(st.integers(1, N_ROWS - 1), max_size=6, unique=True).map(sorted)


@every_input
@given(seed=seeds, cuts=cuts, by_class=st.booleans(), predicts=st.booleans())
def test_any_order_and_batching_give_the_same_classifier(kind, seed, cuts, by_class, predicts):
    (X, y), whole = data(kind), fitted(Classifier, kind)
    order = np.random.default_rng(seed).permutation(N_ROWS)
    order = order[np.argsort(-y[order], kind="stable")] if by_class else order
    model = whole.blank()
    for rows in np.split(order, cuts):
        model.partial_fit(take(X, rows), y[rows])
        if predicts:
            model.predict(take(X, rows[:1]))
    assert_same_sums(model, whole)
    assert_allclose(model.predict_proba(X[:30]), whole.predict_proba(X[:30]), atol=1e-8)


@given(seed=seeds, cuts=cuts)
def test_any_order_and_batching_give_the_same_weighted_regressor(seed, cuts):
    rng, (X, y) = np.random.default_rng(seed), data("table")
    y, weights = 1e6 + y + rng.normal(size=N_ROWS), rng.uniform(0.1, 3, N_ROWS)
    whole = Regressor(size=256).fit(X, y, weights)
    model = whole.blank()
    for rows in np.split(rng.permutation(N_ROWS), cuts):
        model.partial_fit(X.iloc[rows], y[rows], weights[rows])
    assert_allclose(
        model.predict(X, return_std=True), whole.predict(X, return_std=True), rtol=0, atol=1e-7
    )


@given(seed=seeds, n_batches=st.integers(1, 4))
def test_the_calibration_does_not_depend_on_order(seed, n_batches):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(6000, 3)).round(1), rng.integers(3, size=6000)  # more than the sample
    calibration = Calibration()
    for batch in np.array_split(rng.permutation(X), n_batches):
        calibration.add(batch)
    model = Classifier(size=128).calibrate(calibration).partial_fit(X, y)
    assert_same_sums(model, Classifier(size=128).fit(X, y))


@pytest.mark.parametrize("drift", [False, True])
@given(cuts=cuts, n_rows=st.sampled_from([3, 100, 256, N_ROWS]))
def test_the_warm_up_does_not_depend_on_batching(drift, cuts, n_rows):
    X, y = data("table")
    X = X.assign(late=X.shop.where(np.arange(N_ROWS) > 70))  # its kind is unknown at first
    whole = Classifier(size=256, drift=drift).partial_fit(X[:n_rows], y[:n_rows])
    model = Classifier(size=256, drift=drift)
    for rows in np.split(np.arange(n_rows), [cut for cut in cuts if cut < n_rows]):
        model.partial_fit(X.iloc[rows], y[rows])
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-5)


def test_the_warm_up_calibrates_on_exactly_256_rows():
    X, y = data("table")
    calibrated = Classifier(size=256).calibrate(X[:256]).partial_fit(X, y)
    assert_same_sums(Classifier(size=256).partial_fit(X, y), calibrated)


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_prequential_is_predict_then_learn(estimator, drift):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(2 + np.arange(300) // 100)  # classes arrive late
    model, expected = estimator(size=256, drift=drift).partial_fit(X[:1], y[:1]), []
    for row in range(1, 300):
        expected.append(model.predict(X[row : row + 1])[0])
        model.partial_fit(X[row : row + 1], y[row : row + 1])

    at_once = estimator(size=256, drift=drift)
    first, rest = at_once.prequential(X[:50], y[:50]), at_once.prequential(X[50:], y[50:])
    assert first.mask.tolist() == [True] + [False] * 49
    assert not rest.mask.any()
    assert_allclose(np.r_[first[1:], rest], expected, atol=1e-4)
    assert_allclose(at_once.predict(X), model.predict(X), atol=1e-4)


@given(seed=seeds)
def test_a_whole_weight_is_that_many_copies(seed):
    X, y = data("table")
    weights = np.random.default_rng([seed, 1]).integers(4, size=N_ROWS)
    copies = np.repeat(np.arange(N_ROWS), weights)
    weighted = Classifier(size=128).fit(X, y, sample_weight=weights)
    assert_same_sums(weighted, Classifier(size=128).fit(X.iloc[copies], y[copies]))


def test_rows_of_no_weight_do_not_use_up_the_warm_up(drift):
    X, y = data("wide")[0][:, :3], data("wide")[1]
    padded = Classifier(size=256, drift=drift).partial_fit(
        np.r_[X * 1e6, X], np.r_[y, y], sample_weight=np.repeat([0, 1], N_ROWS)
    )
    plain = Classifier(size=256, drift=drift).partial_fit(X, y)
    assert_allclose(padded.predict_proba(X), plain.predict_proba(X), atol=1e-8)


@every_input
@pytest.mark.parametrize("n_rows", [40, N_ROWS])
def test_predicting_changes_nothing(kind, drift, n_rows):
    X, y = data(kind)
    classifier = Classifier(size=256, drift=drift).partial_fit(X[:n_rows], y[:n_rows])
    regressor = Regressor(size=256, drift=drift).partial_fit(X[:n_rows], y[:n_rows])
    before = pickle.dumps((classifier, regressor))
    classifier.predict_proba(X)
    classifier.score(X, y)
    regressor.predict(X, return_std=True)
    assert pickle.dumps((classifier, regressor)) == before


def test_threads_may_predict_at_once():
    X, y = data("table")
    model = fitted(Classifier, "table").blank().partial_fit(X[:500], y[:500])
    model.predict(X[:1])
    model.partial_fit(X[500:], y[500:])
    with ThreadPoolExecutor(4) as pool:
        for probabilities in pool.map(model.predict_proba, [X] * 8):
            assert_allclose(probabilities, fitted(Classifier, "table").predict_proba(X), atol=1e-8)


def test_no_rows_are_kept_after_the_warm_up(rng, drift):
    X, y = rng.normal(size=(20_000, 3)), rng.integers(2, size=20_000)
    model = Classifier(size=256, drift=drift).partial_fit(X[:255], y[:255])
    assert X[200].tobytes() in pickle.dumps(model)
    small = pickle.dumps(model.partial_fit(X[255:300], y[255:300]))
    assert not any(row.tobytes() in small for row in X[:300])
    assert len(pickle.dumps(model.partial_fit(X, y))) == pytest.approx(len(small), abs=16)
