"""The command line counts each input once, through `learn`, `forget` and `merge`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from samples import assert_same_sums

from longhold import Classifier, load
from longhold.cli.examples import Examples
from longhold.files import tables


@pytest.fixture
def write(run, customers, monkeypatch):
    """Saves rows of `customers` as a CSV. `model` starts empty, and calibrated on them all."""
    monkeypatch.setattr(tables, "BATCH_ROWS", 128)

    def write(name, rows=slice(None)):
        customers.iloc[rows].to_csv(name, index=False)

    write("all.csv")
    run("calibrate empty all.csv --target label --size 128")
    shutil.copy("empty", "model")
    return write


@pytest.fixture
def holds(customers):
    """Asserts that a model file is the model of just these rows."""

    def holds(rows, name="model"):
        model, rows = load(name), customers.iloc[rows]
        assert model.n_samples_seen_ == len(rows)
        if len(rows):
            assert_same_sums(model, model.blank().partial_fit(rows, rows.label))

    return holds


@pytest.fixture
def refused(run):
    def refused(line, message):
        before = Path("model").read_bytes()
        assert message in run(line, status=1).stderr
        assert Path("model").read_bytes() == before

    return refused


def test_a_retry_counts_once_unless_asked(run, write, holds):
    run("learn model all.csv all.csv")
    assert "skipping 400 rows learned before" in run("learn model all.csv").stderr
    holds(np.r_[:400])
    run("learn model all.csv --again")
    holds(np.r_[:400, :400])
    for rows in np.r_[:400], [], []:
        run("forget model all.csv")
        holds(rows)
    run("learn model all.csv")
    holds(np.r_[:400])


def test_a_file_is_known_however_it_is_saved_again(run, write, holds, customers):
    run("learn model all.csv")
    shuffled = customers.sample(frac=1, random_state=0).iloc[:, ::-1]
    shuffled.to_parquet("a.parquet")
    shuffled.replace("north", "NORTH").to_csv("b.csv.gz", sep=";", decimal=",")
    run("learn model a.parquet b.csv.gz -", stdin=Path("all.csv").read_bytes())
    holds(np.r_[:400])


@pytest.mark.parametrize("options", ["--drift", "--target amount"])
def test_other_kinds_of_model_count_once_too(run, write, options):
    for _ in range(2):
        run(f"learn other all.csv --target label --size 64 {options}")
    assert load("other").n_samples_seen_ == 400


def test_only_the_new_rows_of_a_growing_file_count(run, write, holds):
    for start, stop, scored in [
        (100, 103, ""),
        (100, 250, "on 147 rows"),
        (100, 251, "on 1 row"),
        (40, 251, "on 60 rows"),
    ]:
        write("log.csv", slice(start, stop))
        assert scored in run("learn model log.csv").stdout
        holds(np.r_[start:stop])
    write("other.csv", slice(40))
    write("log.csv", slice(40, 300))
    run("learn model other.csv")
    assert "skipping 49 rows" in run("forget model log.csv").stderr
    holds(np.r_[:40])


def test_a_file_that_begins_alike_by_chance_is_learned_whole(run, write, holds):
    write("one.csv", [0])
    run("learn model one.csv all.csv")
    holds(np.r_[0, :400])


def test_rows_that_recur_in_every_file_are_no_overlap(run, rng):
    for day in range(3):
        x = np.r_[np.zeros(50, int), rng.integers(4, size=300)]
        pd.DataFrame({"x": x, "y": x % 2}).to_csv("day.csv", index=False)
        run("learn model day.csv --target y --size 64")
        assert load("model").n_samples_seen_ == 350 * (day + 1)


def test_a_few_plain_rows_are_a_retry_only_if_they_agree_to_the_letter(run):
    days = ["1,sun,yes\n2,rain,no", "3,sun,yes\n4,rain,no", "2,rain,no\n1,sun,yes"]
    for day in days * 2:
        run("learn model - --target y --ignore order --size 64", stdin=f"order,sky,y\n{day}")
    assert load("model").n_samples_seen_ == 6


@pytest.mark.parametrize("rows", [np.r_[:5, 6:300], np.r_[:100], np.r_[100:400]])
def test_a_file_that_was_edited_is_refused(run, write, refused, rows):
    write("log.csv", slice(300))
    run("learn model log.csv")
    write("log.csv", rows)
    refused("learn model log.csv", "shares rows with log.csv")


def test_a_file_that_changes_between_passes_is_refused(run, write, refused, monkeypatch):
    write("a.csv", slice(100))
    write("b.csv", slice(100, 200))
    run("learn model a.csv")
    trace = Examples.trace
    monkeypatch.setattr(Examples, "trace", lambda self: (trace(self), write("b.csv"))[0])
    refused("learn model b.csv", "changed while it was being read")


def test_some_rows_of_a_file_can_be_erased(run, write, holds, refused):
    erased = np.r_[3:300:7]
    write("log.csv", slice(300))
    write("erased.csv", erased)
    run("learn model log.csv")
    for line in "forget model erased.csv", "forget model erased.csv", "learn model log.csv":
        run(line)
        holds(np.delete(np.r_[:300], erased))
    assert b"erased" not in load("model").model_.ledger.tables.tobytes()
    refused("forget model log.csv", "rows that may be its own")

    write("log.csv", np.delete(np.r_[:400], erased))  # cleared of them too, and grown
    run("learn model log.csv")
    holds(np.delete(np.r_[:400], erased))
    run("forget model log.csv")
    holds([])


def test_erased_rows_can_be_put_back(run, write, holds):
    write("erased.csv", slice(50, 100))
    run("learn model all.csv")
    for line, rows in [("forget", np.r_[:50, 100:400]), ("learn", np.r_[:400])] * 2:
        for _ in range(2):
            run(f"{line} model erased.csv")
            holds(rows)


def test_a_file_that_was_never_learned_cannot_be_forgotten(run, write, refused):
    write("a.csv", slice(200))
    write("b.csv", slice(200, 250))
    run("learn model a.csv")
    refused("forget model b.csv", "never learned")
    refused("forget model a.csv b.csv", "never learned")


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(["learn", "forget"]), st.integers(0, 3)), min_size=4, max_size=8
    )
)
def test_any_commands_leave_each_file_in_once_or_not_at_all(run, write, holds, steps):
    shutil.copy("empty", "model")
    days, present, seen = np.split(np.arange(400), [1, 20, 200]), set(), set()
    for command, day in steps:
        write(f"{day}.csv", days[day])
        run(f"{command} model {day}.csv", status=int(command == "forget" and day not in seen))
        (present.add if command == "learn" else present.discard)(day)
        seen |= present
    holds([row for day in present for row in days[day]])


@pytest.fixture
def sites(run, write):
    for site, rows in ("north", slice(150)), ("south", slice(150, 400)):
        shutil.copy("empty", site)
        write(f"{site}.csv", rows)
        run(f"learn {site} {site}.csv")


def test_sites_merge_and_the_merge_can_be_repeated(run, sites, holds, refused):
    for models in (
        "north south",
        "south north",
        "model north",
        "north model south",
        "north north south",
    ):
        run(f"merge model {models}")
        holds(np.r_[:400])
    assert json.loads(run("info model --json").stdout)["files"] == ["north.csv", "south.csv"]
    run("learn model south.csv")
    run("forget model north.csv")
    holds(np.r_[150:400])
    refused("merge model north south", "has learned or forgotten rows")
    run("merge model north south --overwrite")
    holds(np.r_[:400])


@pytest.mark.parametrize("rows", [np.r_[:150], np.r_[:170]], ids=["the same", "grown"])
def test_sites_that_share_an_input_do_not_merge(run, write, holds, refused, rows):
    for site, shared, own in ("a", np.r_[:150], np.r_[200:300]), ("b", rows, np.r_[300:400]):
        shutil.copy("empty", site)
        write("shared.csv", shared)
        write("own.csv", own)
        run(f"learn {site} shared.csv own.csv")
    refused("merge model a b", "b: it shares shared.csv with an earlier model")
    run("merge model a b --again")
    holds(np.r_[:150, rows, 200:400])


def test_sites_may_spell_a_class_differently(run, sites, holds, customers):
    customers[150:].replace("north", "North").to_csv("south.csv", index=False)
    shutil.copy("empty", "south")
    run("learn south south.csv")
    run("merge model north south")
    holds(np.r_[:400])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("merge model north own", "a calibration of its own; start them all from one calibration"),
        ("merge model north drifting", "drifting: a model with drift=True cannot merge"),
        ("merge model north", "pass --overwrite"),
        ("merge all.csv north --overwrite", "all.csv is not a Longhold model"),
        ("forget drifting north.csv", "cannot forget"),
        ("calibrate model all.csv --target label", "would be lost"),
        ("calibrate all.csv all.csv --target label", "all.csv is not a Longhold model"),
    ],
)
def test_what_would_lose_rows_is_refused(run, sites, refused, line, message):
    run("learn own south.csv --target label --size 128")
    run("learn drifting north.csv --target label --size 128 --drift")
    shutil.copy("south", "model")
    refused(line, message)


def test_models_from_python_merge_and_forget(run, write, holds, customers):
    for site, rows in ("a", customers[:100]), ("b", customers[100:]):
        load("empty").partial_fit(rows, rows.label).save(site)
    write("some.csv", slice(50, 150))
    for line in ["merge model a b"] * 2 + ["forget model some.csv"] * 2:
        run(line)
    holds(np.r_[:50, 150:400])


def test_each_image_counts_once(run, rng, refused):
    pixels = rng.integers(256, size=(12, 8, 8, 3), dtype=np.uint8)
    labels = np.array(["cat", "dog", "NA"])[[0, 1] * 5 + [2, 2]]

    def save(folder, rows):
        for row in rows:
            Path(folder, labels[row]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[row]).save(f"{folder}/{labels[row]}/{rng.integers(10**9)}.png")

    def holds(rows):
        assert_same_sums(load("model"), Classifier(size=72).fit(pixels[rows], labels[rows]))

    save("photos", range(6))
    run("calibrate model photos --size 72")
    shutil.copy("model", "site")
    run("learn model photos")
    save("photos", range(6, 9))
    assert "skipping 6 rows" in run("learn model photos").stderr
    save("more", range(9, 12))
    refused("forget model more", "3 of the images are not among the learned")
    run("learn site more")
    run("merge model model site")
    holds(np.r_[:12])

    save("erased", [0, 10, 11])
    for _ in range(2):
        run("forget model erased")
        holds(np.r_[1:10])
    refused("merge model model site", "it shares 1 image")
    run("learn model photos")
    holds(np.r_[:10])
