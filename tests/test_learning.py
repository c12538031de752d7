"""What users get from the default model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_friedman1, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from longhold import Classifier, Regressor
from longhold.expansions import Filters, Projection, Tiles


@pytest.mark.parametrize(
    ("view", "expansion"),
    [
        (lambda images: images.reshape(-1, 64), Tiles),
        (lambda images: np.kron(images, np.ones((2, 2))).reshape(-1, 256), Projection),
        (lambda images: images, Filters),
    ],
)
def test_digits_shown_class_by_class_are_all_remembered(view, expansion):
    digits = load_digits()
    X, y, model = view(digits.images), digits.target, Classifier()
    for digit in range(10):
        model.partial_fit(X[::2][y[::2] == digit], y[::2][y[::2] == digit])
    assert isinstance(model.model_.learner.expansion, expansion)
    assert model.score(X[1::2], y[1::2]) > 0.95


def test_only_the_drift_mode_follows_a_changed_answer(rng):
    X = rng.normal(size=(4000, 2))
    y = (X[:, 0] > 0) ^ (np.arange(4000) >= 3000)
    following = Classifier(drift=True).prequential(X, y)
    remembering = Classifier(size=512).prequential(X, y)
    assert np.mean(following[-500:] == y[-500:]) > 0.9
    assert np.mean(remembering[-500:] == y[-500:]) < 0.2


FIRST_ROWS = {
    "idle": lambda X, rng: X[0] + 1e-3 * rng.normal(size=X.shape),
    "offset": lambda X, rng: X + 50 * X.std(axis=0),
    "constant": lambda X, rng: np.zeros_like(X),
    "empty": lambda X, rng: np.full_like(X, np.nan),
    "some sentinels": lambda X, rng: np.where(rng.random(X.shape) < 0.4, -9999, X),
    "all sentinels": lambda X, rng: np.full_like(X, -9999),
}


@pytest.mark.parametrize("first_rows", FIRST_ROWS)
def test_first_rows_unlike_the_rest_cost_little(rng, drift, first_rows):
    X, y = make_moons(4000, noise=0.2, random_state=0)
    X = np.c_[X, rng.normal(size=4000)] * [1, 30, 0.2] + [0, 100, 0]

    def accuracy_after(first):
        model = Classifier(drift=drift).partial_fit(first, y[:300])
        return model.partial_fit(X[300:3000], y[300:3000]).score(X[3000:], y[3000:])

    assert accuracy_after(FIRST_ROWS[first_rows](X[:300], rng)) > accuracy_after(X[:300]) - 0.03


@pytest.mark.parametrize("n_columns", [1, 3, 10])
def test_a_far_value_stays_on_its_side_of_a_boundary(rng, drift, n_columns):
    X, far = rng.normal(size=(2, 2000, n_columns))
    far[:, 0] = rng.choice([-1, 1], 2000) * 10 ** rng.uniform(1, 12, 2000)
    assert Classifier(drift=drift).fit(X, X[:, 0] > 0.5).score(far, far[:, 0] > 0) > 0.99


def test_a_rare_class_is_predicted_and_a_mistyped_one_is_not(rng):
    X, rare = rng.normal(size=(8000, 4)), rng.normal([1.2, 1.2, 1.2, 0], 0.35, (220, 4))
    X = np.r_[X, rare[:20], X[:3]]
    y = np.r_[np.where(X[:8000, 0] > 0, "right", "left"), ["rare"] * 20, ["lfet"] * 3]
    model = Classifier().partial_fit(X, y)
    forest = RandomForestClassifier(30, random_state=0).fit(X, y)
    assert model.score(rare[20:], ["rare"] * 200) > forest.score(rare[20:], ["rare"] * 200)
    assert np.mean(model.predict(rng.normal(size=(2000, 4))) == "lfet") < 0.002


def test_class_weights_shift_the_boundary(rng, drift):
    y = rng.random(8000) < 0.05
    X = rng.normal(size=(8000, 3)) + y[:, None]
    model = Classifier(drift=drift).fit(X[:5000], y[:5000])

    def recalls(class_weight):
        predicted = model.set_params(class_weight=class_weight).predict(X[5000:])
        assert_array_equal(predicted, model.predict_proba(X[5000:]).argmax(axis=1))
        return np.array([np.mean(predicted[y[5000:] == label] == label) for label in (False, True)])

    plain = recalls(None)
    assert recalls("balanced").mean() > 0.75 > plain.mean() + 0.05  # the best possible is 0.81
    assert plain[1] < recalls({True: 3})[1] < recalls({True: 30})[1]
    assert_array_equal(recalls({True: 2, False: 2, "unseen": 9}), plain)
    assert_array_equal(recalls({False: 0}), [0, 1])


def test_confidence_is_close_to_accuracy(drift):
    X, y = make_moons(6000, noise=0.35, random_state=0)
    model = Classifier(drift=drift).fit(X[:3000], y[:3000])
    probabilities = model.predict_proba(X[3000:])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.max(axis=1).mean() == pytest.approx(
        model.score(X[3000:], y[3000:]), abs=0.05
    )


def test_regression_and_its_uncertainty(drift):
    X, y = make_friedman1(5000, n_features=6, noise=1, random_state=0)
    model = Regressor(drift=drift).fit(X[:4000], y[:4000])
    mean, std = model.predict(X[4000:], return_std=True)
    assert model.score(X[4000:], y[4000:]) > 0.9
    assert 0.9 < np.mean(np.abs(mean - y[4000:]) < 1.96 * std) < 0.99
    assert model.predict(X[4000:] + 5, return_std=True)[1].mean() > 1.05 * std.mean()


def test_the_targets_units_do_not_matter(rng, drift):
    X = rng.normal(size=(500, 2))
    y = X[:, 0] * X[:, 1]
    plain = Regressor(size=512, drift=drift).fit(X, y).predict(X)
    scaled = Regressor(size=512, drift=drift).fit(X, 1e9 + 1e-2 * y).predict(X)
    assert_allclose((scaled - 1e9) / 1e-2, plain, atol=1e-3)


def test_several_outputs(rng, drift):
    X = rng.normal(size=(1000, 2))
    y = np.c_[X.sum(axis=1), X[:, 0] ** 2]
    model = Regressor(size=1024, drift=drift).fit(X, y)
    assert [part.shape for part in model.predict(X[:5], return_std=True)] == [(5, 2), (5, 2)]
    assert model.score(X, y) > 0.9


def test_dates_carry_their_cycles_into_the_future(rng):
    when = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(rng.uniform(0, 200, 4000)), "D")
    X, y = pd.DataFrame({"when": when}), (when.day_of_week >= 5) | (when.hour >= 18)
    assert Classifier().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.95


def test_a_column_of_identifiers_costs_little(rng):
    X, y = make_moons(2000, noise=0.1, random_state=0)
    X = pd.DataFrame(X).assign(key=[f"row {n}" for n in range(2000)])
    assert Classifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_images_of_mixed_sizes_in_grey_and_colour(rng, drift):
    def stripes(is_upright):
        height, width = rng.integers(20, 90, 2)
        phase = np.mgrid[0 : 1 : 1j * height, 0 : 1 : 1j * width][int(is_upright)]
        grey = 0.5 + 0.4 * np.sin(25 * phase + rng.uniform(0, 6))
        return grey if rng.random() < 0.5 else grey[..., None] * rng.uniform(0.5, 1, 3)

    y = rng.random(80) < 0.5
    images = [stripes(label) for label in y]
    model = Classifier(size=360, drift=drift).fit(images[:60], y[:60])
    assert model.score(images[60:], y[60:]) == 1


def test_plain_images_differ_by_brightness():
    shades = np.linspace(0, 255, 100).astype(np.uint8)
    images = np.broadcast_to(shades[:, None, None], (100, 6, 6))
    assert Classifier(size=64).fit(images, shades > 128).score(images, shades > 128) > 0.95


def test_the_mode_is_read_only_when_a_model_starts(rng, drift):
    X = rng.normal(size=(300, 2))
    model = Classifier(size=256, drift=drift).fit(X, X[:, 0] > 2)
    before = model.predict_proba(X)
    assert_array_equal(model.set_params(drift=not drift).predict_proba(X), before)


def test_fit_starts_afresh_and_blank_keeps_only_the_calibration(rng):
    X, y = rng.normal(size=(100, 2)), rng.integers(2, size=100)
    model = Classifier(size=256).fit(X[:, :1] * 50, ["old"] * 100).fit(X, y)
    assert_array_equal(model.predict_proba(X), Classifier(size=256).fit(X, y).predict_proba(X))
    assert model.blank().n_samples_seen_ == 0
    assert len(model.blank().classes_) == 0
    other_seed = Classifier(size=256, random_state=1).fit(X, y)
    assert not np.allclose(other_seed.predict_proba(X), model.predict_proba(X))


@parametrize_with_checks([Classifier(size=512), Regressor(size=512)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_it_works_inside_scikit_learn():
    X, y = make_moons(300, noise=0.1, random_state=0)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Classifier()), {"classifier__size": [32, 1024]}
    )
    assert search.fit(X, y).best_params_ == {"classifier__size": 1024}
