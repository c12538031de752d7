import pickle
import tracemalloc

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import longhold
from longhold import Classifier, Regressor
from longhold.ensembles import EnsembleClassifier, EnsembleRegressor
from longhold.networks import FELClassifier, FELRegressor, MLPClassifier, MLPRegressor
from longhold.transformers import Expander
from tests.samples import assert_same_sums, data, every_input

ORDER_MATTERS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "the check shuffles its weighted rows, and this model depends on their order",
)


@pytest.mark.parametrize(
    ("estimator", "cannot_apply"),
    [
        (Classifier(size=256), {}),
        (Classifier(size=256, expansion="projection"), {}),
        (Regressor(size=256), {}),
        (Expander(size=64), {}),
        (Expander("projection", size=64), {}),
        (Classifier(drift=True), ORDER_MATTERS),
        (Regressor(drift=True), ORDER_MATTERS),
        (MLPClassifier(passes=10), ORDER_MATTERS),
        (MLPRegressor(passes=10), ORDER_MATTERS),
        (FELClassifier(passes=10), ORDER_MATTERS),
        (FELRegressor(passes=10), ORDER_MATTERS),
        (EnsembleClassifier(passes=10, n_members=2), ORDER_MATTERS),
        (EnsembleRegressor(passes=10, n_members=2), ORDER_MATTERS),
    ],
    ids=lambda value: "" if isinstance(value, dict) else repr(value),
)
def test_scikit_learns_own_checks(estimator, cannot_apply):
    results = check_estimator(estimator, expected_failed_checks=cannot_apply, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "xfail"}
    assert failed == set(cannot_apply)


def test_a_pipeline_can_be_searched_cloned_and_pickled():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), Classifier(size=256))
    search = GridSearchCV(pipeline, {"classifier__drift": [True, False]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.9
    expected = search.predict_proba(X)
    assert_array_equal(clone(search.best_estimator_).fit(X, y).predict_proba(X), expected)
    assert_allclose(pickle.loads(pickle.dumps(search)).predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_every_data_frame_gives_the_same_code(customers, convert):
    expander = Expander(size=128, sparse_output=False)
    assert_array_equal(
        clone(expander).fit_transform(convert(customers)), expander.fit_transform(customers)
    )
    assert expander.feature_names_in_.tolist() == customers.columns.tolist()
    assert expander.set_output(transform="polars").transform(customers).columns[0] == "expander0"


@every_input
def test_ridge_on_an_expanders_code_learns_the_rows(kind):
    X, y = data(kind)
    code = Expander(size=2048).fit_transform(X)
    assert sparse.issparse(code) == (kind == "table")
    learner = Regressor(size=2048).calibrate(X).model_.learner
    expected = learner.expansion.encode(learner.layout.read(X)).to_array()
    assert_array_equal(code.toarray() if kind == "table" else code, expected)
    assert Ridge().fit(code, y).score(code, y) > 0.8


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("n_columns", [10, 300])
def test_a_sparse_matrix_gives_the_model_of_its_dense_form(rng, form, n_columns):
    X = rng.normal(size=(400, n_columns)) * (rng.random((400, n_columns)) < 0.2)
    y = X[:, :3].argmax(axis=1)
    for learn in "fit", "partial_fit":
        dense, model = (getattr(Classifier(size=128), learn)(each, y) for each in (X, form(X)))
        assert_same_sums(model, dense)
        assert_array_equal(model.predict(form(X)), dense.predict(X))
    assert_same_sums(model.forget(form(X[:50]), y[:50]), dense.forget(X[:50], y[:50]))


def test_a_million_sparse_columns_are_learned_in_little_memory(rng, tmp_path):
    y = rng.integers(3, size=1000)
    topics = rng.integers(10**6, size=(3, 20))
    words = np.c_[
        topics[y[:, None], rng.integers(20, size=(1000, 5))], rng.integers(10**6, size=y.shape)
    ]
    X = sparse.csr_array((np.ones(6000), words.ravel(), np.arange(0, 6001, 6)), (1000, 10**6))
    tracemalloc.start()
    model = Classifier(size=512).fit(X[:800], y[:800])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # dense, the rows would take 6,400e6 bytes
    model.save(tmp_path / "model")
    assert longhold.load(tmp_path / "model").score(X[800:], y[800:]) > 0.95
    assert model.n_features_in_ == 10**6
    with pytest.raises(ValueError, match="X has 5000 features"):
        model.predict(X[:, :5000])


def test_an_infinite_value_in_a_sparse_matrix_is_located():
    X = sparse.lil_array((5, 3))
    X[1, 0], X[3, 2] = 1, np.inf
    with pytest.raises(ValueError, match="row 3, column 2: inf is infinite"):
        Classifier(size=32).fit(X, [0, 1, 0, 1, 0])
