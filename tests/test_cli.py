import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.metrics import precision_score, r2_score, recall_score

from longhold import Classifier, load
from longhold.estimators import learner
from longhold.expansions import Tiles
from longhold.files import tables


@pytest.fixture
def learned(run, customers):
    customers.to_csv("all.csv", index=False)
    run("learn model all.csv --target label --size 512")
    return Path("model")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 64)


def table_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


def error_of(result):
    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == 1
    return errors[0]


@pytest.mark.parametrize("name", ["all.csv", "all.csv.gz", "all.parquet"])
def test_the_command_line_learns_the_same_model_as_python(run, customers, small_batches, name):
    write = customers.to_parquet if name.endswith("parquet") else customers.to_csv
    write(name, index=False)
    run(f"learn model {name} --target label --size 512")
    model = Classifier(size=512).fit(customers.drop(columns="label"), customers.label)

    predicted = table_of(run(f"predict model {name}"))
    assert predicted.prediction.tolist() == model.predict(customers).tolist()
    assert_allclose(predicted.confidence, model.predict_proba(customers).max(axis=1), atol=1e-4)


def test_a_nightly_job_scores_each_file_before_learning_it(run, customers):
    customers[customers.label != "north"].to_csv("first.csv", index=False)
    customers[customers.label == "north"].to_csv("second.csv", index=False)
    assert run("learn model first.csv --target label --size 512").stdout == ""
    assert run("learn model second.csv").stdout.startswith("second.csv: accuracy 0.0000 on ")

    facts = json.loads(run("info model --json").stdout)
    assert (facts["rows"], facts["classes"]) == (400, ["down", "north", "up"])
    assert "city, member (category)" in run("info model").stdout
    for name in "first.csv", "second.csv":
        assert json.loads(run(f"score model {name} --json").stdout)["accuracy"] > 0.9


def test_score_shows_each_class(run, learned, customers, small_batches):
    customers.loc[:40, "label"] = "up"
    customers.to_csv("noisy.csv", index=False)
    per_class = pd.DataFrame(json.loads(run("score model noisy.csv --json").stdout)["per_class"])
    predicted = load(learned).predict(customers)
    assert_allclose(per_class.recall, recall_score(customers.label, predicted, average=None))
    assert_allclose(per_class.precision, precision_score(customers.label, predicted, average=None))
    lines = run("score model noisy.csv").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["accuracy", "class", "down", "north", "up"]


def test_regression(run, customers, small_batches):
    customers.to_csv("all.csv", index=False)
    assert "regression" in run("learn model all.csv --target amount --size 512 --drift").stderr
    predicted = table_of(run("predict model all.csv"))
    assert list(predicted) == ["prediction", "std"]
    score = json.loads(run("score model all.csv --json").stdout)
    assert score["r2"] == pytest.approx(r2_score(customers.amount, predicted.prediction))
    assert score["rows"] == 400
    assert load("model").drift


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.arange(600) % 3, "classification"),
        (np.arange(600) % 40, "classification"),
        (np.arange(600) * 10, "regression"),
        (np.random.default_rng(0).normal(50, 12, 600).astype(int), "regression"),
        (np.arange(600) % 7 / 2, "regression"),
    ],
)
def test_the_task_is_inferred_and_can_be_set(run, values, task):
    pd.DataFrame({"x": np.sin(values), "y": values}).to_csv("data.csv", index=False)
    other = "regression" if task == "classification" else "classification"
    run("learn inferred data.csv --target y --size 64")
    run(f"learn chosen data.csv --target y --size 64 --task {other}")
    assert json.loads(run("info inferred --json").stdout)["task"] == task
    assert json.loads(run("info chosen --json").stdout)["task"] == other


def test_kept_columns_pass_through_and_stay_text(run, learned, customers):
    keys = ["007", "=1+1", "a;@b", "-3.5", "+", "a,b", *map(str, range(394))]
    customers.assign(key=keys).drop(columns="label").to_csv("new.csv", index=False)
    assert run("predict model new.csv --keep key --keep city -o out.csv").stdout == ""
    written = pd.read_csv("out.csv", dtype=str)
    assert list(written) == ["key", "city", "prediction", "confidence"]
    assert written.key.tolist() == ["007", "'=1+1", "a;'@b", *keys[3:]]


def test_a_carriage_return_in_a_kept_cell_does_not_start_a_row(run, learned, customers):
    customers.assign(key="a\r=1+1").to_parquet("new.parquet")
    run("predict model new.parquet --keep key -o out.csv")
    assert pd.read_csv("out.csv").key.tolist() == ["a\r=1+1"] * 400


def test_labels_stay_text_in_the_terminal(run):
    Path("data.csv").write_text("x,y\n1,[bold]a[/]\n2,\x1b[31mb\n")
    run("learn model data.csv --target y --size 64")
    for shown in run("score model data.csv").stdout, run("info model").stdout:
        assert "[bold]a[/]" in shown
        assert "\\x1b[31mb" in shown


def test_labels_in_a_file_meet_the_classes_of_a_python_model(run):
    Classifier(size=64).fit([[0.0], [1.0], [2.0]], [1, 2.5, "Cat"]).save("model")
    Path("data.csv").write_text('x,y\n0,1.0\n1,2.5\n1,"2,5"\n2, CAT\n3,007\n4,a\n5,A\n6,4\n')
    run("learn model data.csv --target y")
    assert load("model").classes_.tolist() == [1, 2.5, 4, "007", "A", "Cat", "a"]


def test_choosing_columns(run, customers):
    customers.assign(customer_id=range(400)).to_csv("all.csv")  # with pandas's unnamed index
    result = run(
        "learn model all.csv --target label --size 64 --ignore city,joined --category visits"
    )
    assert "leaving out column 1, 'customer_id'" in result.stderr
    columns = json.loads(run("info model --json").stdout)["columns"]
    assert columns == {
        "amount": "number",
        "visits": "category",
        "member": "category",
        "rating": "number",
    }


def test_the_first_file_chooses_the_columns_for_the_others(run, customers):
    customers.assign(shop_id=np.arange(400) % 20).to_csv("large.csv", index=False)
    customers[:15].assign(shop_id=range(15)).iloc[:, ::-1].to_csv("small.csv", index=False)
    run("learn model large.csv small.csv --target label --size 64")
    assert load("model").feature_names_in_[-1] == "shop_id"


def test_class_weights(run, learned):
    run("learn model all.csv --class-weight balanced")
    run("learn model all.csv")
    assert load(learned).class_weight == "balanced"
    run("learn model all.csv --class-weight up=0,down=2.5")
    assert load(learned).class_weight == {"up": 0, "down": 2.5}
    assert "up" not in set(table_of(run("predict model all.csv")).prediction)


def test_standard_input(run, learned):
    content = Path("all.csv").read_bytes()
    run("learn piped - --target label --size 512", stdin=content)
    assert run("predict piped -", stdin=content).stdout == run("predict model all.csv").stdout


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("inf,1,Oslo,True,2025-01-01,0.5,up", "row 404, column 'amount': inf is infinite"),
        ("1,lots,Oslo,True,2025-01-01,0.5,up", "row 404, column 'visits': 'lots' is not a number"),
        ("1,1,Oslo", "row 404 has 3 cells, but the header has 7"),
        ("Total,1,,,,,", "row 404"),
    ],
)
def test_a_bad_last_row_changes_nothing(run, learned, small_batches, last_line, message):
    Path("bad.csv").write_bytes(Path("all.csv").read_bytes() + f"\n  \n{last_line}\n".encode())
    before = learned.read_bytes()
    assert f"bad.csv: {message}" in error_of(run("learn model all.csv bad.csv", status=1))
    assert learned.read_bytes() == before
    assert message in error_of(run("learn fresh bad.csv --target label", status=1))
    assert not Path("fresh").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict absent all.csv", "absent: No such file"),
        ("predict model absent.csv", "absent.csv: No such file"),
        ("predict model narrow.csv -o out.csv", "column 'visits' is missing"),
        ("predict model all.csv --keep key", "column 'key' is missing"),
        ("predict model all.csv -o model", "would overwrite an input"),
        ("predict model .", "this model needs a table"),
        ("predict model all.csv --encoding klingon", "not a known encoding"),
        ("predict empty all.csv", "learned nothing yet"),
        ("learn all.csv all.csv --target label", "all.csv is not a Longhold model"),
        ("learn fresh all.csv", "name the column to predict with --target"),
        ("learn fresh all.csv --target price", "column 'price' is missing"),
        ("learn fresh all.csv --target label --size 1", "'size' parameter"),
        ("learn absent/fresh all.csv --target label", "there is no folder"),
        ("learn model all.csv --drift", "--drift differs"),
        ("learn model all.csv --ignore city,rating", "--ignore differs"),
        ("learn model all.csv --category amount,visits", "--category differs"),
        ("learn model all.csv --target city", "--target differs"),
        ("learn model all.csv --class-weight heavy", "LABEL=WEIGHT"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(run, learned, customers, line, message):
    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}

    customers[["amount"]].to_csv("narrow.csv", index=False)
    load(learned).blank().save("empty")
    before = contents()
    assert message in error_of(run(line, status=1))
    assert contents() == before


def test_image_folders(run, rng):
    for day, colours in enumerate(
        [{"red": (200, 0, 0), "green": (0, 200, 0)}, {"blue": (0, 0, 200)}]
    ):
        for name, colour in colours.items():
            Path(f"day{day}/{name}").mkdir(parents=True)
            for n, suffix in enumerate(["png", "JPG", "gif", "bmp"] * 3):
                pixels = colour + rng.integers(50, size=(*rng.integers(10, 200, 2), 3))
                Image.fromarray(pixels.astype(np.uint8)).save(f"day{day}/{name}/{n}.{suffix}")
        Path(f"day{day}/.DS_Store").write_text("x")
        run(f"learn model day{day} --size 360")

    assert json.loads(run("score model day0 --json").stdout)["accuracy"] == 1
    predicted = table_of(run("predict model day1/blue"))
    assert (predicted.file[0], set(predicted.prediction)) == ("0.png", {"blue"})

    before = Path("model").read_bytes()
    Path("day1/blue/cut.png").write_bytes(Path("day1/blue/0.png").read_bytes()[:100])
    assert "cannot read the image blue/cut.png" in error_of(run("learn model day1", status=1))
    assert "0.png has no label" in error_of(run("learn model day1/blue", status=1))
    assert Path("model").read_bytes() == before


def test_help_loads_no_heavy_library():
    code = "import sys, longhold.cli; print(*{'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_demo(run):
    digit, longhold, network = run("demo").stdout.splitlines()[-1].replace("%", "").split()
    assert digit == "9"
    assert float(longhold) > 97 > 30 > float(network)
    with Image.open("longhold-demo.png") as plot:
        assert plot.format == "PNG"


@pytest.mark.parametrize("options", ["--size 256", "--drift", "--method mlp"])
def test_no_row_of_a_file_is_learned_before_all_are_scored(run, customers, monkeypatch, options):
    monkeypatch.setattr(tables, "BATCH_ROWS", 32)
    customers[:100].to_csv("old.csv", index=False)
    customers[100:].replace({"label": {"up": "new"}}).to_csv("new.csv", index=False)
    run(f"learn model old.csv --target label {options}")
    headline = run("score model new.csv").stdout.splitlines()[0]
    assert run("learn model new.csv").stdout == f"new.csv: {headline} before learning\n"
    assert load("model").n_samples_seen_ == len(customers)


def test_a_file_is_encoded_once_to_be_scored_and_learned(run, learned, monkeypatch):
    encode, lengths = Tiles.encode, []
    monkeypatch.setattr(
        Tiles, "encode", lambda self, rows: lengths.append(len(rows)) or encode(self, rows)
    )
    monkeypatch.setattr(learner, "MAX_CHUNK_ROWS", 150)
    run("learn model all.csv --again")
    assert lengths == [150, 150, 100]
