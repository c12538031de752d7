import json
import os
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from longhold import Classifier, Regressor, load


@pytest.fixture
def saved(rng, tmp_path):
    X = rng.normal(size=(50, 2))
    Classifier(size=128).fit(X, X[:, 0] > 0).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
@pytest.mark.parametrize("n_first", [20, 300], ids=["warming up", "calibrated"])
@pytest.mark.parametrize("kind", ["table", "wide", "images"])
def test_a_loaded_model_goes_on_like_the_original(
    rng, customers, tmp_path, drift, estimator, n_first, kind
):
    X = {"table": customers, "wide": rng.random((400, 300)), "images": rng.random((400, 6, 6))}[
        kind
    ]
    y, weights = rng.integers(3, size=400), rng.uniform(0.5, 2, 400)
    model = estimator(size=128, drift=drift, random_state=5)
    model.partial_fit(X[:n_first], y[:n_first], sample_weight=weights[:n_first])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (estimator, model.get_params())

    method = "predict_proba" if estimator is Classifier else "predict"
    for _ in range(2):
        assert_allclose(getattr(loaded, method)(X), getattr(model, method)(X), atol=1e-8)
        for each in model, loaded:
            each.partial_fit(X[n_first:], y[n_first:] + 1)


def test_a_calibrated_model_and_its_class_weights_can_be_saved(tmp_path):
    weights = {1: 2.0, "array": 3}
    Classifier(size=64, class_weight=weights).calibrate([[0], [1]]).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.class_weight, loaded.n_samples_seen_, loaded.n_features_in_) == (weights, 0, 1)


def test_the_same_rows_give_the_same_bytes(rng, tmp_path):
    X, y = rng.normal(size=(500, 2)), rng.integers(3, size=500)
    whole = Classifier(size=128).fit(X, y)
    piecewise = whole.blank()
    for rows in np.split(rng.permutation(500), 10):
        piecewise.partial_fit(X[rows], y[rows]).predict(X)
    whole.save(tmp_path / "a")
    piecewise.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_default_model_of_a_small_table_is_small(rng, tmp_path):
    Classifier().fit(rng.normal(size=(1000, 20)), rng.integers(5, size=1000)).save(
        tmp_path / "model"
    )
    assert (tmp_path / "model").stat().st_size < 10e6


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-50], flip_a_byte, lambda b: b"a,b\n1,2\n", lambda b: b""]
)
def test_a_damaged_or_foreign_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match="not a Longhold model, or is damaged"):
        load(saved)


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "longhold", "version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        load(tmp_path / "model")


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    before, model = saved.read_bytes(), load(saved).partial_fit([[0, 0]], [True])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_again_keeps_a_private_file_private(saved):
    saved.chmod(0o600)
    load(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600
