"""Rows of each kind of input, and comparisons of models, for the tests of the promises."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

N_ROWS = 600
seeds = st.integers(0, 2**32 - 1)
every_input = pytest.mark.parametrize("kind", ["table", "wide", "images"])


@cache
def data(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=N_ROWS)
    if kind == "images":
        return rng.integers(0, 256, (N_ROWS, 9, 11, 3), np.uint8), y
    X = rng.normal(size=(N_ROWS, 260 if kind == "wide" else 4)) + y[:, None]
    X[rng.random(X.shape) < 0.05] = np.nan
    if kind == "wide":
        return X, y
    when = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**7, size=N_ROWS), "s")
    return pd.DataFrame(X).assign(shop=rng.choice(list("abcde"), N_ROWS), when=when), y


def take(X, rows):
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


@cache
def fitted(estimator, kind):
    return estimator(size=256).fit(*data(kind))


def assert_same_sums(first, second):
    a, b = first.model_.learner.readout.sums, second.model_.learner.readout.sums
    assert_array_equal(np.triu(a.gram.upper()), np.triu(b.gram.upper()))
    assert_array_equal(a.cross, b.cross)
