import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from typer.testing import CliRunner

from longhold.cli import app

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[False, True], ids=["exact", "drift"])
def drift(request):
    return request.param


@pytest.fixture
def customers(rng):
    """A table with every kind of column. Its label depends on the amount and the city."""
    n = 400
    table = pd.DataFrame(
        {
            "amount": (2000 * rng.normal(size=n)).round(2),
            "visits": rng.integers(0, 5000, n),
            "city": rng.choice(["Zürich", "New York", "Oslo"], n),
            "member": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "rating": np.where(rng.random(n) < 0.2, np.nan, rng.random(n).round(2)),
        }
    )
    table["label"] = np.where(
        table.city == "Oslo", "north", np.where(table.amount > 0, "up", "down")
    )
    return table


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a `longhold` command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
