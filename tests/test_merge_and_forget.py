"""Merging and forgetting are exact, and what cannot be exact is refused."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import N_ROWS, assert_same_sums, data, every_input, fitted, seeds, take

from longhold import Classifier, Regressor, load, merge

STEPS = ["learn", "learn", "forget", "forget a class", "merge", "save and load", "predict"]


def assert_same_predictions(model, expected, X, atol=1e-7):
    assert model.n_samples_seen_ == expected.n_samples_seen_
    if isinstance(model, Classifier):
        assert_array_equal(model.classes_, expected.classes_)
        assert_allclose(model.predict_proba(X), expected.predict_proba(X), rtol=0, atol=atol)
    else:
        (mean, std), (true_mean, true_std) = (each.predict(X, True) for each in (model, expected))
        assert_allclose([mean, std**2], [true_mean, true_std**2], rtol=0, atol=atol)


@every_input
@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@settings(max_examples=15)
@given(
    seed=seeds,
    steps=st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 1)), min_size=4, max_size=12),
    is_weighted=st.booleans(),
    offset=st.sampled_from([0, 1e6]),
)
def test_any_history_gives_the_model_of_the_rows_that_remain(
    tmp_path_factory, kind, estimator, seed, steps, is_weighted, offset
):
    rng, (X, classes) = np.random.default_rng(seed), data(kind)
    y = classes if estimator is Classifier else offset + classes + rng.normal(size=N_ROWS)
    weights = rng.uniform(0.1, 3, N_ROWS) if is_weighted else np.ones(N_ROWS)
    start, path = fitted(estimator, kind), tmp_path_factory.getbasetemp() / "model"
    sites, held = [start.blank(), start.blank()], [np.empty(0, int), np.empty(0, int)]

    def arguments(rows):
        return {"X": take(X, rows), "y": y[rows], "sample_weight": weights[rows]}

    for step, at in [("learn", 0), *steps]:
        if step == "learn":  # rows may come more than once
            rows = rng.integers(N_ROWS, size=rng.choice([1, 5, 200]))
            sites[at].partial_fit(**arguments(rows))
            held[at] = np.r_[held[at], rows]
        elif step == "merge":
            sites[at], held[at] = merge(sites), np.concatenate(held)
        elif step == "save and load":
            sites[at].save(path)
            sites[at] = load(path)
        elif step == "predict" and len(held[at]):
            sites[at].predict(X[:1])
        elif step.startswith("forget") and len(held[at]):
            some = rng.random(len(held[at])) < rng.random()
            goes = classes[held[at]] == classes[held[at][0]] if step == "forget a class" else some
            goes[0] = True
            sites[at].forget(**arguments(held[at][goes]))
            held[at] = held[at][~goes]

    for site, rows in zip(sites, held, strict=True):
        if not len(rows):
            assert pickle.dumps(site.model_.learner.readout) == pickle.dumps(
                start.blank().model_.learner.readout
            )
            continue
        expected = start.blank().partial_fit(**arguments(rows))
        assert_same_predictions(site, expected, X[:20], atol=1e-6)
        if estimator is Classifier and not is_weighted:
            assert_same_sums(site, expected)


@every_input
@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@settings(max_examples=5)
@given(seed=seeds, sizes=st.lists(st.sampled_from([-300, -40, -1, 1, 30]), min_size=1, max_size=5))
def test_a_few_rows_of_many_are_forgotten_by_correcting_the_solution(kind, estimator, seed, sizes):
    rng, (X, y) = np.random.default_rng(seed), data(kind)
    model, copies = fitted(estimator, kind).blank(), np.full(N_ROWS, 20)
    model.partial_fit(X, y, sample_weight=copies).predict(X[:1])
    for size in sizes:
        rows = rng.choice(N_ROWS, abs(size), replace=False)
        (model.partial_fit if size > 0 else model.forget)(take(X, rows), y[rows])
        copies[rows] += np.sign(size)
        model.predict(X[:1])
    expected = model.blank().partial_fit(X, y, sample_weight=copies)
    expected.model_.learner.n_rows = model.n_samples_seen_
    assert_same_predictions(model, expected, X[:20])


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@given(seed=seeds, n_rows=st.integers(2, 255))
def test_during_the_warm_up_the_calibration_forgets_too(estimator, seed, n_rows):
    X, y = data("table")
    X = X.drop(columns=range(4)).assign(x=np.sin(np.arange(N_ROWS)))  # no kind is left open
    gone, kept = np.split(np.random.default_rng(seed).permutation(n_rows), [n_rows // 2])
    model = estimator(size=128).partial_fit(X[:n_rows], y[:n_rows]).forget(X.iloc[gone], y[gone])
    expected = estimator(size=128).partial_fit(X.iloc[np.sort(kept)], y[np.sort(kept)])
    assert not any(
        value.tobytes() in pickle.dumps(model) for value in X.x.to_numpy()[gone[gone > 0]]
    )
    for _ in range(2):
        assert_same_predictions(model, expected, X[:20])
        for each in model, expected:
            each.partial_fit(X[300:], y[300:])


def test_a_forgotten_class_leaves_no_byte_behind(tmp_path):
    X, y = data("table")
    labels = np.array(["a", "b", "secret", "z"])[y]
    model = Classifier(size=256).fit(X, labels)
    model.blank().partial_fit(X[y != 2], labels[y != 2]).save(tmp_path / "never")
    model.forget(X[y == 2], labels[y == 2]).save(tmp_path / "forgot")
    assert model.classes_.tolist() == ["a", "b", "z"]
    assert (tmp_path / "forgot").read_bytes() == (tmp_path / "never").read_bytes()


def test_a_declared_class_outlives_forgetting():
    model = Classifier(size=64).calibrate([[0], [9]]).partial_fit([[0], [9]], [0, 1], [0, 1, 2])
    assert model.forget([[9]], [1]).classes_.tolist() == [0, 2]


@pytest.mark.parametrize("wild", [1e6, 999_999_999.5, -1e11])
def test_a_wild_target_can_be_forgotten(rng, wild):
    X, y = data("table")
    y = y + rng.normal(size=N_ROWS)
    model = fitted(Regressor, "table").blank().partial_fit(X, np.r_[wild, y[1:]])
    expected = model.blank().partial_fit(X[2:], y[2:])
    model.forget(X[:1], [wild]).forget(X[1:2], y[1:2])
    assert_same_predictions(model, expected, X[:20], atol=max(1e-7, 1e-15 * abs(wild)))


def test_several_targets_merge_and_forget(rng):
    X, _ = data("table")
    y = rng.normal(size=(N_ROWS, 2)) + np.array([0, 1e6])
    start = fitted(Regressor, "table")
    sites = [start.blank().partial_fit(X[rows], y[rows]) for rows in (slice(300), slice(300, None))]
    model = merge(sites).forget(X[200:400], y[200:400])
    rows = np.r_[:200, 400:N_ROWS]
    assert_same_predictions(model, start.blank().partial_fit(X.iloc[rows], y[rows]), X[:20], 1e-6)
    with pytest.raises(ValueError, match="2 quantities, and one 1"):
        merge([model, start])


@every_input
@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@pytest.mark.parametrize("mistake", ["other rows", "other targets", "twice", "heavier"])
@pytest.mark.parametrize("is_calibrated", [False, True])
def test_rows_that_were_never_learned_are_refused(kind, estimator, mistake, is_calibrated):
    X, y = data(kind)
    model = fitted(estimator, kind).blank() if is_calibrated else estimator(size=256)
    model.partial_fit(X[:100], y[:100]).forget(X[:2], y[:2])
    wrong = {
        "other rows": (X[99:101], y[99:101]),
        "other targets": (X[2:3], y[2:3] % 3 + 1),
        "twice": (X[1:3], y[1:3]),
        "heavier": (X[2:3], y[2:3], [2]),
    }[mistake]
    before, predicted = pickle.dumps(model), model.predict(X[:20])
    with pytest.raises(ValueError, match="never learned"):
        model.forget(*wrong)
    assert pickle.dumps(model) == before
    assert_array_equal(model.predict(X[:20]), predicted)


@pytest.mark.parametrize("expansion", ["tiles", "projection"])
@pytest.mark.parametrize(("row", "label"), [([40.0, -40.0, 40.0], 0), ([0.0, 0.0, 0.0], "new")])
def test_a_large_model_refuses_what_its_sums_can_show(rng, expansion, row, label):
    X, y = rng.normal(size=(5000, 3)), rng.integers(2, size=5000)
    model = Classifier(size=256, expansion=expansion).fit(X, y)
    before, probabilities = pickle.dumps(model), model.predict_proba(X[:20])
    with pytest.raises(ValueError, match="never learned"):
        model.forget([row] * 50, [label] * 50)
    assert pickle.dumps(model) == before
    assert_allclose(model.predict_proba(X[:20]), probabilities)


def test_a_mistake_in_the_last_of_many_rows_forgets_none(rng):
    X, y = rng.normal(size=(20_000, 2)), rng.integers(2, size=20_000)
    model = Classifier(size=64).fit(X[:-1], y[:-1])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="never learned"):
        model.forget(X, y)
    assert pickle.dumps(model) == before


def test_merging_leaves_its_inputs_alone():
    X, y = data("table")
    start = fitted(Classifier, "table")
    sites = [start.blank().partial_fit(X[y == label], y[y == label]) for label in (2, 0, 3, 1)]
    before = pickle.dumps(sites)
    assert_same_sums(merge(iter(sites)), start)
    merge(sites[:1]).partial_fit(X, y)
    assert pickle.dumps(sites) == before


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda X, y: Classifier(size=256).fit(X[:300], y[:300]), "a calibration of its own"),
        (lambda X, y: Classifier(size=256, random_state=1).fit(X, y), r"seeds differ \(0 and 1\)"),
        (lambda X, y: Classifier(size=128).fit(X, y), "sizes differ"),
        (lambda X, y: Classifier(size=256, drift=True).fit(X, y), "drift=True cannot merge"),
        (lambda X, y: Regressor(size=256).fit(X, y), "one predicts classes"),
        (lambda X, y: Classifier(size=256).fit(X.iloc[:, ::-1], y), "inputs differ"),
        (lambda X, y: Classifier(size=256).partial_fit(X[:9], y[:9]), "its own first 256 rows"),
        (lambda X, y: Classifier(), "no calibration"),
    ],
)
def test_models_that_cannot_merge_get_the_reason_and_the_remedy(make, reason):
    with pytest.raises(ValueError, match=f"{reason}.*`longhold calibrate`"):
        merge([fitted(Classifier, "table"), make(*data("table"))])


def test_a_drifting_model_cannot_forget():
    with pytest.raises(ValueError, match="drift=True cannot forget"):
        Classifier(size=64, drift=True).fit([[0], [1]], [0, 1]).forget([[0]], [0])
