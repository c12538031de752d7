import gzip
import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import SGDClassifier

from longhold import Classifier, Regressor
from longhold.experiments import (
    accuracy_matrix,
    classes_added,
    classes_withdrawn,
    datasets,
    forgetting,
    mean_accuracy,
    recurring_regimes,
)
from longhold.experiments.catalogue import EXPERIMENTS, experiment_named
from longhold.experiments.coop2013 import digit_pairs, digits
from longhold.experiments.reproduction import Experiment, Method, reproduce
from longhold.networks import DivergenceError

IRIS = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def small_mnist(tmp_path_factory):
    """scikit-learn's digits, enlarged and written in MNIST's layout."""
    folder, data = tmp_path_factory.mktemp("data"), load_digits()
    images = np.pad(data.images.repeat(3, axis=1).repeat(3, axis=2), [(0, 0), (2, 2), (2, 2)]) * 15
    for part, rows in ("train", slice(1_400)), ("t10k", slice(1_400, None)):
        for name, array in ("images-idx3", images[rows]), ("labels-idx1", data.target[rows]):
            header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
            content = gzip.compress(header + array.astype(np.uint8).tobytes())
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(content)
    return folder


def test_classes_added():
    frame = pd.DataFrame(IRIS[0]), pd.Series(IRIS[1])
    scenario = classes_added(frame, frame, 2)
    assert [sorted(set(y)) for _, y in scenario.phases] == [[0, 1], [2]]
    assert forgetting(accuracy_matrix(SGDClassifier(random_state=0), scenario)) > 0.4
    assert mean_accuracy(accuracy_matrix(Classifier(size=256), scenario)) > 0.95


@pytest.mark.parametrize(("fraction", "sizes"), [(0, [200]), (0.25, [150, 50]), (1, [200])])
def test_classes_withdrawn(fraction, sizes):
    scenario = classes_withdrawn(IRIS, IRIS, [2], fraction, n_steps=200)
    assert [len(y) for _, y in scenario.phases] == sizes
    assert (2 in scenario.phases[-1][1]) == (fraction == 0)
    assert [set(y) for _, y in scenario.tests] == [{2}, {0, 1}]


def test_recurring_regimes(rng):
    X = rng.normal(size=(900, 1))
    regimes = [(X, X[:, 0]), (X, -X[:, 0])]
    scenario = recurring_regimes(regimes, regimes, 3)
    assert scenario.tasks == [0, 1] * 3
    np.testing.assert_array_equal(np.concatenate([X for X, _ in scenario.phases[::2]]), X)
    matrix = accuracy_matrix(Regressor(drift=True, size=256), scenario)
    assert matrix.argmax(axis=1).tolist() == scenario.tasks


def test_forgetting_counts_from_when_a_task_was_taught():
    matrix = np.array([[0.9, 1.0, 0.0], [0.7, 0.8, 0.0], [0.5, 0.6, 1.0]])
    assert forgetting(matrix) == pytest.approx((0.4 + 0.2) / 2)
    assert mean_accuracy(matrix) == pytest.approx(0.7)
    with pytest.raises(ValueError, match=r"pass scenario\.tasks"):
        forgetting(matrix[:, :2])


def test_a_setting_is_chosen_on_validation_data_and_other_seeds():
    calls = []

    def run(data, seed, step):
        calls.append((data, seed))
        if step > 2:
            raise DivergenceError
        return [step if data == "validation" else seed - step]

    method = Method("m", run, candidates=[{"step": 1}, {"step": 2}, {"step": 3}])
    experiment = Experiment(
        "t", "x", [0], [method], 5, lambda _, held: "validation" if held else "test"
    )
    (result,) = reproduce(experiment, n_workers=1)
    assert result.setting == {"step": 2}
    assert result.means == [0]
    assert result.margins == pytest.approx([2.776 * np.sqrt(2.5 / 5)], 1e-3)
    assert len(calls) == experiment.n_jobs(5)
    assert min(seed for data, seed in calls if data == "validation") >= 5


def test_only_the_judged_points_choose_a_setting():
    method = Method("m", lambda data, seed, x: [10 * x, -x], candidates=[{"x": 1}, {"x": 2}])
    for first, chosen in ((0, 2), (1, 1)):
        experiment = Experiment("t", "x", [0, 1], [method], 1, first_judged_point=first)
        assert reproduce(experiment, n_workers=1)[0].setting == {"x": chosen}


def test_the_command_prints_and_saves(run, monkeypatch):
    table = experiment_named("table-5.2")
    shorter = replace(table, methods=[table.methods[0], table.methods[4]])
    monkeypatch.setattr("longhold.cli.reproducing.experiment_named", lambda name: shorter)
    output = run("reproduce Figure-5.3 --runs 3 --workers 1 -o out").stdout
    assert "published" in output
    assert "±" in output
    perceptron, fel = json.loads(Path("out/table-5.2.json").read_text())["methods"]
    assert fel["published"] == [1, 0.92, 0.85, 0.79, 0.5]
    assert fel["mean"][2] > 0.75 > perceptron["mean"][2]
    assert {path.name for path in Path("out").glob("*.png")} == {"table-5.2.png", "figure-5.3.png"}


def test_the_command_names_what_is_missing(run):
    assert "table-5.4" in run("reproduce table-9", status=1).stderr
    assert "no train-images" in run("reproduce table-5.4 --data .", status=1).stderr


@pytest.mark.parametrize(
    "name", [name for name, place in EXPERIMENTS.items() if place.startswith("coop2013")]
)
def test_each_experiment_has_a_score_for_each_point(name, small_mnist):
    experiment = experiment_named(name)
    for method in experiment.methods:
        assert set(method.published) <= set(experiment.points)
    if name not in ("table-5.3", "figure-5.5"):  # their ensembles are slow to compile
        scores = experiment.methods[0].run(experiment.load(small_mnist, True), 0)
        assert len(scores) == len(experiment.points)
        assert scores[0] > 0.2


def test_the_pictures_of_digits(small_mnist):
    data = digits.load_digits(small_mnist, False)
    figures = digits.TABLE_5_4.figures | digit_pairs.SECTION_5_6.figures
    shapes = [draw(data).axes[0].images[0].get_array().shape for draw in figures.values()]
    assert shapes == [(56, 280), (112, 56), (140, 224)]


def test_a_cut_off_data_file_is_named(small_mnist, tmp_path):
    for path in small_mnist.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"train-images-idx3-ubyte\.gz is not a whole IDX file"):
        datasets.mnist(tmp_path)


def test_a_download_is_checked(small_mnist, tmp_path, monkeypatch):
    def copy(url, destination, _):
        Path(destination).write_bytes((small_mnist / url.rpartition("/")[2]).read_bytes())

    monkeypatch.setattr("pooch.core.choose_downloader", lambda *_, **__: copy)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    with pytest.raises(ValueError, match="does not match the known hash"):
        datasets.mnist()
    assert not list(tmp_path.iterdir())
