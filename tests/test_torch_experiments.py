"""The experiments of Li et al., on data small enough for a test."""

# ruff: noqa: E402

import io
import tarfile
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

torch = pytest.importorskip("torch")

from longhold.experiments import classes_added
from longhold.experiments.catalogue import EXPERIMENTS, experiment_named
from longhold.experiments.li2019 import models, tasks
from longhold.experiments.li2019.baselines import ElasticWeights, Freezing, Unprotected
from longhold.experiments.li2019.cifar import cifar
from longhold.experiments.li2019.comparisons import comparison
from longhold.experiments.li2019.training import Course
from longhold.experiments.reproduction import reproduce
from longhold.torch.losses import usual_loss
from tests.torch_helpers import drift, perceptron, seeded, task, train  # noqa: F401


def small_digits(folder, for_validation):
    images, labels = load_digits(return_X_y=True)
    images = np.pad(15 * images, [(0, 0), (0, 720)]).astype(np.uint8)
    return classes_added((images[::2], labels[::2]), (images[1::2], labels[1::2]), 5)


def test_a_comparison_runs_every_method_and_draws_each_task():
    course = Course(partial(models.perceptron, width=64), 20, learning_rate=0.03)
    experiment = comparison("toy", "Toy", small_digits, 2, course, (10,), shows_first_scores=True)
    results = {r.method.name: r.means for r in reproduce(experiment, n_runs=1, n_workers=1)}
    assert experiment.points == ["1, when new", "1", "2", "mean"]
    assert len({means[0] for means in results.values()}) == 1
    assert results["Adam"][-1] < 0.55
    assert results["Kalman, layer"][-1] > 0.7
    assert len(experiment.figures["toy-tasks"](experiment.load(None, False)).axes) == 3


def test_the_baselines_protect():
    drifts = []
    for protect in (
        Unprotected,
        partial(ElasticWeights, strength=1e3),
        partial(Freezing, threshold=0),
    ):
        model, first = perceptron(), task(0)
        optimizer = protect(model, torch.optim.Adam(model.parameters(), 0.01))
        train(model, optimizer, first)
        optimizer.consolidate(first, partial(usual_loss, model))
        drifts.append(drift(model, first, partial(train, model, optimizer, task(1))))
    assert 0 == drifts[2] < drifts[1] < 0.5 * drifts[0]


def test_the_catalogue_finds_each_experiment_and_its_plot_is_named_after_it():
    names = [name for name, place in EXPERIMENTS.items() if place.startswith("li2019")]
    assert len(names) >= 5
    assert all(list(experiment_named(name).figures) == [f"{name}-tasks"] for name in names)


@pytest.mark.parametrize("size", [10, 100])
def test_cifar_is_the_same_from_an_archive_and_from_folders(size, rng, tmp_path):
    images, labels = rng.integers(0, 256, (6, 3, 32, 32), np.uint8), np.arange(6) // 2
    with tarfile.open(tmp_path / f"cifar-{size}-binary.tar.gz", "w:gz") as archive:
        coarse = [np.full(6, 9)] * (size == 100)
        records = np.column_stack([*coarse, labels, images.reshape(6, -1)]).astype(np.uint8)
        for name, part in (("train", records), ("test", records[::2])):
            member = tarfile.TarInfo(f"cifar/{name}.bin")
            member.size = part.size
            archive.addfile(member, io.BytesIO(part.tobytes()))
    from_archive = cifar(size, tmp_path, 2)
    for name, step in (("train", 1), ("test", 2)):
        for row in range(0, 6, step):
            folder = tmp_path / f"cifar{size}" / name / f"class{labels[row]}"
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.moveaxis(images[row], 0, 2)).save(folder / f"{row}.png")

    for train_set, test_set in (from_archive, cifar(size, tmp_path, 2)):
        np.testing.assert_equal(train_set, (images[:4], labels[:4]))
        np.testing.assert_equal(test_set, (images[:4:2], labels[:4:2]))
    with pytest.raises(ValueError, match="neither"):
        cifar(size, tmp_path / "elsewhere", 2)


def test_validation_rows_are_kept_out_of_training_and_are_not_the_test_set(monkeypatch):
    numbers = np.arange(1200)
    sets = (numbers, numbers % 10), (-numbers - 1, numbers % 10)
    monkeypatch.setattr(tasks, "mnist", lambda folder: sets)
    scenario = tasks.split_mnist(None, for_validation=True, own_heads=True)
    rows = np.concatenate([X for X, _ in scenario.phases + scenario.tests])
    assert sorted(rows) == list(numbers)
    assert all((y == X % 2).all() for X, y in scenario.phases + scenario.tests)


@pytest.mark.parametrize("channels", [16, 32])
def test_the_convolutional_network_has_a_head_for_each_task(channels):
    model, images = models.convolutional(2, 5, channels).eval(), torch.rand(3, 3, 32, 32)
    assert model(images, 1).shape == (3, 5)
    assert not torch.equal(model(images, 0), model(images, 1))
