import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(monkeypatch):
    """Runs an example, and returns its variables."""

    def example(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        return runpy.run_path(str(EXAMPLES / name))

    return example


def test_the_catalogue_keeps_its_first_categories(example):
    found = example("catalogue.py")
    assert found["accuracy"] > 0.95 > found["linear_accuracy"]


def test_far_seasons_are_remembered(example):
    year_ahead = example("weather.py")["year_ahead"]
    assert year_ahead["Longhold"] > max(0.85, year_ahead["Perceptron"])


def test_sites_merge_and_erase_a_customer(example):
    found = example("sites.py")
    assert found["merged_accuracy"] > 0.95
    assert found["is_theirs"].any()
    assert found["gap"] < 1e-9


def test_the_agent_learns_to_climb(example):
    pytest.importorskip("gymnasium")
    steps = example("control.py", "--episodes", "10", "--runs", "1")["steps"]
    assert steps["Longhold"][:, 5:].mean() < 400
    assert steps["Longhold"].sum() < steps["Perceptron"].sum()
