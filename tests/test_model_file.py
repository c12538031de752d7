import io
import json
import os
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from longhold import Classifier, Regressor, load
from longhold.files import archive

SAVED_MODELS = Path(__file__).with_name("saved_models")
DAMAGED = "not a Longhold model, or is damaged"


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


def test_the_documented_formula_bounds_the_size(rng, tmp_path):
    X, y = rng.normal(size=(3000, 20)), rng.integers(5, size=3000)
    model = Classifier(size=512).fit(X, y, sample_weight=rng.random(3000))  # so nothing is whole
    model.save(tmp_path / "model")
    w, size = model.model_.learner.expansion.width, (tmp_path / "model").stat().st_size
    assert size <= 4 * w**2 + 16 * w * (5 + 3) + 1_200 * 20 < 1.5 * size


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(Classifier())])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ValueError, match=DAMAGED):
        load(tmp_path / "model")


@settings(max_examples=300)
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), is_cut=st.booleans())
def test_damage_anywhere_is_refused_or_harmless(tmp_path_factory, place, bit, is_cut):
    original, path = SAVED_MODELS / "projection.model", tmp_path_factory.getbasetemp() / "damaged"
    content = bytearray(original.read_bytes())
    content[int(place * len(content))] ^= 1 << bit
    path.write_bytes(content[: int(place * len(content))] if is_cut else content)
    try:
        outcome = pickle.dumps(load(path))  # a zip's dates, for one, mean nothing
    except ValueError as error:
        outcome = DAMAGED in str(error)
    assert outcome in (True, pickle.dumps(load(original)))


def members_of(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rezip(path, members, *, renews_checksum=True):
    members = dict(members)
    checksum = members.pop("checksum")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
        renewed = archive._checksum(file, members["model.json"])
        file.writestr("checksum", renewed if renews_checksum else checksum)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_an_edit_inside_the_zip_is_refused(saved):
    members = members_of(saved)
    rezip(saved, members, renews_checksum=False)
    assert load(saved).n_samples_seen_ == 50
    for edit in (
        {"model.json": members["model.json"].replace(b'"n_rows": 50', b'"n_rows": 51')},
        {"0.npy": as_npy(np.load(io.BytesIO(members["0.npy"])) + 1)},
    ):
        rezip(saved, members | edit, renews_checksum=False)
        with pytest.raises(ValueError, match="altered after it was saved"):
            load(saved)


@pytest.mark.parametrize("kind", ["warming-up", "drift", "projection", "images"])
def test_no_array_of_the_wrong_shape_or_type_reaches_a_kernel(tmp_path, kind):
    members = members_of(SAVED_MODELS / f"{kind}.model")
    for name in (name for name in members if name.endswith(".npy")):
        array = np.load(io.BytesIO(members[name]))
        wrong = [np.zeros(array.shape, "S1"), array[None]]
        if array.size:
            wrong.append(array[1:])
        if array.size and array.dtype == np.int64:  # an index
            wrong += [array + 1_000, array - 1_000]
        for each in wrong if array.size else wrong[1:]:
            rezip(tmp_path / "model", members | {name: as_npy(each)})
            with pytest.raises(ValueError, match=DAMAGED):
                load(tmp_path / "model")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("code in the file was run",)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("0.npy", lambda content: as_npy(np.array([Trap()]))),
        ("0.npy", lambda content: content.replace(b"(2,), }" + b" " * 8, b"(999999999,), }")),
        ("0.npy", lambda content: content + bytes(30_000_000)),
        ("model.json", lambda content: content + b" " * 30_000_000),
        ("model.json", lambda content: b"[" * 100_000),
        ("model.json", lambda content: content.replace(b'"Scales"', b'"os.system"')),
        ("model.json", lambda content: content.replace(b'"width": 136', b'"width": 99999')),
        ("model.json", lambda content: content.replace(b'"n_rows": 50', b'"n_rows": "50"')),
        ("model.json", lambda content: content.replace(b'"1.npy"', b'"0.npy"')),
        ("model.json", lambda content: content.replace(b'"number"', b'"colour"')),
    ],
)
def test_a_crafted_file_runs_no_code_and_takes_little_memory(saved, name, edit):
    members = members_of(saved)
    rezip(saved, members | {name: edit(members[name])})
    tracemalloc.start()
    with pytest.raises(ValueError, match=DAMAGED):
        load(saved)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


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
