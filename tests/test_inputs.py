"""The forms that tables and labels may take."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from longhold import Classifier, load
from longhold.estimators.cells import Kind, kind_of, to_floats

FORMS = {
    "polars": pl.from_pandas,
    "polars categories": lambda X: pl.from_pandas(X).cast({"city": pl.Categorical}),
    "arrow": pa.table,
    "nullable": lambda X: X.convert_dtypes(),
    "categories": lambda X: X.astype({"city": "category"}),
    "objects": lambda X: X.astype(object),
    "none": lambda X: X.astype(object).where(X.notna(), None),
    "empty text": lambda X: X.astype(object).where(X.notna(), ""),
    "text": lambda X: X.astype(str),
    "zoned": lambda X: X.assign(joined=X.joined.dt.tz_localize("UTC")),
    "array of objects": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(customers, form):
    X, y = customers.drop(columns="label"), customers.label
    reference = Classifier(size=512).fit(X, y)
    expected, other = reference.predict_proba(X), FORMS[form](X)
    assert reference.score(X, y) > 0.95
    assert_allclose(reference.predict_proba(other), expected)
    assert_allclose(Classifier(size=512).fit(other, y).predict_proba(X), expected)


def test_columns_are_matched_by_name(customers):
    X = customers.drop(columns="label")
    model = Classifier(size=512).fit(X, customers.label)
    shuffled = customers.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}")
    assert_allclose(model.predict_proba(shuffled.assign(extra=[[1]] * 400)), model.predict_proba(X))
    assert model.feature_names_in_.tolist() == list(X)

    numbers = Classifier(size=512).fit(X[["amount", "visits"]], customers.label)
    assert_array_equal(numbers.predict(X[["visits", "amount"]]), numbers.predict(X))


def test_one_row_of_missing_values_can_be_predicted(customers):
    X = customers.drop(columns="label")
    model = Classifier(size=512).fit(X, customers.label)
    blanks = [pd.DataFrame([dict.fromkeys(X, blank)]) for blank in (None, np.nan, "", pd.NaT)]
    assert len({model.predict_proba(row).tobytes() for row in blanks}) == 1


def test_a_column_that_was_empty_can_hold_categories_later(rng):
    shop = rng.choice(["north", "south", "east"], 1000)
    X = pd.DataFrame({"noise": rng.normal(size=1000), "shop": shop})
    model = Classifier().calibrate(X.assign(shop=None)).partial_fit(X[:700], shop[:700])
    assert model.score(X[700:], shop[700:]) > 0.98


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", " 2.5", "NA", "?"], Kind.NUMBER),
        (["007", "120", "450"], Kind.CATEGORY),
        (["2", "3", "4", "5more"] * 5, Kind.CATEGORY),
        (["1.5", "2.5", "oops"], Kind.NUMBER),
        ([f"{n}.5 kg" for n in range(30)], Kind.NUMBER),
        (["2026-01-31", "2026-02-01 10:00"], Kind.DATE),
        (["", None, "n/a"], Kind.EMPTY),
    ],
)
def test_the_kind_of_a_text_column(cells, kind):
    assert kind_of(pa.array(cells)) is kind


def test_a_category_is_the_same_however_it_is_typed():
    forms = [
        pa.array(cells)
        for cells in ([1, 0], [1.0, 0.0], [" 1.0", "0"], [True, False], ["TRUE", "false"])
    ]
    assert len({tuple(to_floats(form, Kind.CATEGORY)) for form in forms}) == 1


@pytest.mark.parametrize("kind", [Kind.CATEGORY, Kind.EMPTY])
def test_a_category_is_the_same_among_many_as_alone(rng, kind):
    words = ["".join(rng.choice(list("aB07 .,-/é"), rng.integers(5))) for _ in range(1_000)]
    for cells in pa.array([*words, "TRUE", "n/a", "Null", None]), pa.array([*range(-50, 50), None]):
        alone = [to_floats(cells[row : row + 1], kind)[0] for row in range(len(cells))]
        assert_array_equal(to_floats(cells, kind), alone)


def test_dates_with_and_without_a_zone():
    cells = pa.array(["1970-01-02", "1970-01-02T02:00+02:00", "1970-01-02 00:00:00.5Z", None])
    assert_array_equal(to_floats(cells, Kind.DATE), [86_400, 86_400, 86_400.5, np.nan])


@pytest.mark.parametrize(
    "labels",
    [
        [7, -1, 3],
        ["pear", "apple", "a much longer name"],
        [True, False],
        [2.5, 0.5, 1],
        [2**70, 1, 2**53 + 1],
        ["other", 1, 2.5, "1"],
        [b"b", b"a"],
        [Decimal("1.10"), Decimal("0.3")],
        [dt.date(2026, 3, 1), dt.date(2025, 1, 1)],
        [dt.datetime(2026, 3, 1, 12), dt.datetime(2025, 1, 1)],
    ],
)
def test_labels_of_any_type_may_arrive_at_any_time(rng, drift, labels, tmp_path):
    centres = 5 * np.eye(len(labels))
    model = Classifier(size=256, drift=drift).calibrate(centres)
    for count in range(1, len(labels) + 1):
        which = rng.integers(count, size=200)
        X = centres[which] + 0.1 * rng.normal(size=(200, len(labels)))
        model.partial_fit(X, [labels[index] for index in which])
    model.save(tmp_path / "model")
    for estimator in model, load(tmp_path / "model"):
        assert estimator.predict(centres).tolist() == labels
        assert estimator.score(centres, labels) == 1


def test_declared_classes_get_a_column_but_no_probability(rng, drift):
    X = rng.normal(size=(20, 2))
    model = Classifier(size=64, drift=drift).partial_fit(X, ["b"] * 20, classes=["c", "a", "b"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(model.predict_proba(X * 100), [[0, 1, 0]] * 20)


def test_the_model_does_not_hold_on_to_the_callers_arrays(rng):
    X, y, weights = rng.normal(size=(50, 2)), rng.integers(2, size=50), np.ones(50)
    expected = Classifier(size=64).partial_fit(X, y).predict_proba(X)
    model, buffer = Classifier(size=64), np.empty((1, 2))
    for row in range(50):
        buffer[:] = X[row]
        model.partial_fit(buffer, y[row : row + 1], sample_weight=weights[row : row + 1])
        weights[row] = 0
    assert_allclose(model.predict_proba(X), expected)
