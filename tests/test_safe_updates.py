"""Kills, rivals, a full disk and bad new data all leave a whole model."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import safety
from longhold import load

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@pytest.fixture
def learned(run, customers):
    customers[:300].to_csv("old.csv", index=False)
    customers[300:].to_csv("new.csv", index=False)
    run("learn model old.csv --target label --size 512")
    return Path("model").read_bytes()


@posix_only
def test_kills_lose_no_acknowledged_row(tmp_path):
    outcomes = safety.kill_at_random(tmp_path, n_kills=4, size=128)
    assert (outcomes["killed"], outcomes["wrong"]) == (4, 0)


@posix_only
def test_commands_that_update_one_model_at_once_all_count(tmp_path):
    outcomes = safety.write_at_once(tmp_path, n_writers=8, n_rounds=1, size=128)
    assert (outcomes["acknowledged"], outcomes["wrong"]) == (8, 0)


@posix_only
def test_a_disk_that_fills_up_leaves_the_old_model(learned):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [{len(learned) // 2}] * 2)"
    code = f"{limit}; from longhold.cli import app; app(['learn', 'model', 'new.csv'])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "error: model: File too large\n")
    assert Path("model").read_bytes() == learned
    assert not list(Path().glob("*.tmp"))


@posix_only
def test_a_terminated_command_leaves_no_copy_of_its_input(learned):
    Path("scratch").mkdir()
    command = [sys.executable, "-m", "longhold", "learn", "model", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": "scratch"}
    ) as job:
        while job.poll() is None and not list(Path("scratch").rglob("data")):
            time.sleep(0.01)
        job.terminate()
        assert job.wait() == 143
    assert not list(Path("scratch").iterdir())


def test_the_draft_of_a_killed_command_is_cleared_away(run, learned):
    for name in ".model.0123abcd.tmp", ".model.other.0123abcd.tmp":
        Path(name).write_bytes(learned[:100])
    run("learn model new.csv")
    assert list(Path().glob("*.tmp")) == [Path(".model.other.0123abcd.tmp")]


def test_predictions_never_overwrite_a_model(run, learned):
    Path("other").write_bytes(learned)
    assert "overwrite a model" in run("predict model new.csv -o other", status=1).stderr


def test_a_file_that_scores_too_low_is_not_learned(run, learned, customers):
    customers[300:].assign(label="north").to_csv("wrong.csv", index=False)
    result = run("learn model new.csv wrong.csv --min-score 0.8", status=1)
    assert "wrong.csv: the score 0." in result.stderr
    assert Path("model").read_bytes() == learned
    assert "at most 1" in run("learn model new.csv --min-score 80", status=1).stderr
    run("learn model new.csv --min-score 0.8")
    assert load("model").n_samples_seen_ == 400


def test_a_quantity_is_judged_by_r2(run):
    x = np.sin(np.arange(300.0))
    for name, rows, y in (
        ("a", x[:200], 1),
        ("b", x[200:], 1),
        ("c", x[200:], -1),
        ("d", x[200:], 0),
    ):
        pd.DataFrame({"x": rows, "y": y * rows}).to_csv(f"{name}.csv", index=False)
    run("learn model a.csv --target y --size 128 --min-score 0.9")  # a new model has no score yet
    assert "below --min-score" in run("learn model c.csv --min-score 0", status=1).stderr
    assert "no r2" in run("learn model d.csv --min-score 0", status=1).stderr
    run("learn model b.csv --min-score 0.9")


@pytest.mark.parametrize("command", ["learn", "predict", "score"])
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_change_of_units_is_named(run, learned, customers, command, factor):
    assert "outside" not in run("predict model new.csv").stderr
    later = customers.joined + pd.Timedelta(days=900)  # which is no cause for alarm
    customers.assign(visits=customers.visits * factor, joined=later).to_csv("new.csv", index=False)
    (line,) = [
        line for line in run(f"{command} model new.csv").stderr.splitlines() if "outside" in line
    ]
    assert [name for name in customers if f"'{name}'" in line] == ["visits"]


@pytest.mark.parametrize("n_columns", [3, 300], ids=["tiles", "projection"])
def test_a_column_of_mostly_sentinels_is_not_named(run, rng, n_columns):
    table = pd.DataFrame(rng.normal(size=(200, n_columns))).add_prefix("x").assign(y=[0, 1] * 100)
    table.loc[:150, "x0"] = -9999
    table.to_csv("a.csv", index=False)
    table.assign(x1=table.x1 + 100)[:1].to_csv("b.csv", index=False)
    assert "outside" not in run("learn model a.csv --target y --size 64").stderr
    assert "calibration in 'x1' (usually" in run("predict model b.csv").stderr
