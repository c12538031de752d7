import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import longhold
from longhold import Classifier, Regressor
from tests.samples import assert_same_sums, data, fitted

distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

from longhold.cluster import accumulate  # noqa: E402
from longhold.dask import fit  # noqa: E402


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_data_frame_gives_the_one_machine_model(client):
    X, y = data("table")
    frame = dd.from_pandas(X.assign(label=y), npartitions=5)
    assert_same_sums(
        fit(Classifier(size=256), frame, "label", client=client), fitted(Classifier, "table")
    )


def test_labels_stay_with_their_rows_through_a_shuffle(client):
    X, y = data("table")
    frame = dd.from_pandas(X.rename(columns=str).assign(label=y), npartitions=4).shuffle("shop")
    model = fit(Classifier(size=256), frame.drop(columns="label"), frame.label, client=client)
    assert_same_sums(model, fitted(Classifier, "table"))


@pytest.mark.parametrize("kind", ["wide", "images"])
def test_arrays_need_no_cluster_nor_matching_chunks(kind):
    X, y = data(kind)
    chunks = ((250, 0, 350), *(length // 2 for length in X.shape[1:]))
    model = fit(Classifier(size=256), da.from_array(X, chunks), da.from_array(y, 77))
    assert_same_sums(model, fitted(Classifier, kind))


def test_weighted_quantities_add_to_what_was_learned(client, rng):
    X, y, weights = rng.normal(size=(400, 3)), 1e6 + rng.normal(size=400), rng.random(400)
    model, alone = (Regressor(size=128).fit(X[:100], y[:100]) for _ in range(2))
    assert fit(model, da.from_array(X, 90), y, weights, client=client) is model
    assert_allclose(
        model.predict(X), alone.partial_fit(X, y, weights).predict(X), atol=1e-7, rtol=0
    )


def test_each_worker_keeps_one_total(client):
    totals = accumulate(
        range(30), lambda: [[]], lambda total, part: total[0].append(part), list.__add__, client
    )
    assert len(totals) <= 2
    assert sorted(part for total in totals for part in total) == list(range(30))


def test_bad_input_is_located_and_changes_nothing(client):
    X, y = np.arange(60.0).reshape(30, 2), np.arange(30) % 2
    model = Classifier(size=32).fit(X, y)
    X[23, 1] = np.inf
    with pytest.raises(ValueError, match="partition 2, row 3, column 1: inf"):
        fit(model, da.from_array(X, (10, 2)), y, client=client)
    assert model.n_samples_seen_ == 30
    with pytest.raises(ValueError, match="order of their rows"):
        fit(Classifier(drift=True), da.from_array(X), y)
    with pytest.raises(ValueError, match="X has 30 rows, but y has 29"):
        fit(model, da.from_array(X), y[1:])


def test_the_command_learns_files_as_one_machine_does(client, run, customers):
    customers.loc[5, "label"] = None
    for number in range(4):
        part = customers[100 * number : 100 * number + 100]
        (part.assign(label=part.label.str.upper()) if number == 2 else part).to_csv(
            f"{number}.csv", index=False
        )
    shutil.copy("1.csv", "copy.csv")
    for files in "0.csv 1.csv 2.csv copy.csv", "2.csv 3.csv":
        run(f"learn alone {files} --target label --size 128")
        said = run(
            f"learn spread {files} --target label --size 128 --scheduler {client.scheduler.address}"
        ).stderr
        assert "skipping 100 rows learned before" in said
        assert ("1 row without a label" in said) == ("0.csv" in files)
        assert_same_sums(longhold.load("spread"), longhold.load("alone"))
    assert run("info spread --json").stdout == run("info alone --json").stdout
    assert (
        "needs files"
        in run(
            f"learn spread - --scheduler {client.scheduler.address}", 1, Path("0.csv").read_text()
        ).stderr
    )


def test_a_worker_killed_midway_loses_no_row_and_doubles_none(client, tmp_path):
    def die_on_a_third_block(block):
        """By then this worker's total holds rows, which die with it."""
        if len(block):
            (tmp_path / f"{os.getpid()}-{hash(block.tobytes())}").touch()
            if len(list(tmp_path.glob(f"{os.getpid()}-*"))) == 3:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    return block
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    X, y = data("wide")
    blocks = da.from_array(X, (50, -1)).map_blocks(die_on_a_third_block, meta=X[:0])
    model = fit(fitted(Classifier, "wide").blank(), blocks, y, client=client)
    assert (tmp_path / "killed").exists()
    assert_same_sums(model, fitted(Classifier, "wide"))
