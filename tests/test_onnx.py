import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import longhold
from longhold import Classifier, Regressor
from longhold.networks import MLPClassifier
from tests.samples import data

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from longhold.onnx import to_onnx  # noqa: E402


def run_graph(model, X):
    proto = to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return session.run(None, {"X": X.astype(np.float64 if X.ndim == 2 else np.float32)})


def awkward_table(rng, n_rows, n_columns, reach):
    """Columns that are offset, skewed, whole, gappy, and constant or empty until `reach` grows."""
    X = rng.normal(size=(n_rows, n_columns)) * reach ** rng.random((n_rows, n_columns))
    y = (X[:, 0] > 0) + (X[:, 1] > 0.5) * 1
    X[:, 0], X[:, 1], X[:, 2] = 1.7e9 + X[:, 0], np.sinh(X[:, 1].clip(-9, 9)), X[:, 2].round()
    X[:, 3], X[:, 4] = 1234.56 + (reach - 1) * X[:, 3], X[:, 4] if reach > 1 else np.nan
    X[rng.random(X.shape) < 0.03] = np.nan
    return X, y


@pytest.mark.parametrize(("n_columns", "expansion"), [(6, "auto"), (260, "auto"), (260, "tiles")])
def test_tables_agree(rng, drift, n_columns, expansion):
    X, y = awkward_table(rng, 500, n_columns, 1)
    new = np.concatenate([awkward_table(rng, 500, n_columns, reach)[0] for reach in (1, 3, 1e4)])
    settings = {"drift": drift, "size": 512, "expansion": expansion}
    model = Classifier(**settings, class_weight={"é": 3}).fit(X, np.array(["a", "b", "é"])[y])
    label, *probabilities = run_graph(model, new)
    assert np.mean(label == model.predict(new)) >= 0.999
    if not drift:
        assert_allclose(probabilities[0], model.predict_proba(new), atol=1e-6)

    model = Regressor(**settings).fit(X, np.c_[1e6 + y, -y])
    assert_allclose(run_graph(model, new)[0], model.predict(new), atol=2e-3, rtol=0)


def test_images_agree_in_any_size_and_range():
    digits, (colours, y) = load_digits(), data("images")
    grey = digits.images[:300, ..., None]
    model = Classifier(size=512).fit(grey, digits.target[:300]).partial_fit(colours[:50], y[:50])
    large = np.kron(grey[:20], np.ones((5, 7, 1)))
    for images in grey, grey[:20] / 16, large * 4000, colours[50:100], np.zeros((1, 32, 32, 3)):
        label, probabilities = run_graph(model, images)
        assert_array_equal(label, model.predict(images))
        assert_allclose(probabilities, model.predict_proba(images), atol=0.02)


@pytest.mark.parametrize("classes", [[False, True], [-3, 2**40], [0.5, 1.5]])
def test_labels_keep_their_type(classes):
    X = np.array([[0.0], [1.0]])
    label, _ = run_graph(Classifier(size=64).fit(X, classes), X)
    assert (label.tolist(), label.dtype) == (classes, np.array(classes).dtype)


@pytest.mark.parametrize(
    ("model", "X", "y", "reason"),
    [
        (Classifier(size=32), pd.DataFrame({"city": ["a", "b"]}), [0, 1], "'city' is a category"),
        (Classifier(size=32), [[0], [1]], [0, "one"], "one type"),
        (Classifier(size=32), [[0], [1]], [dt.date.min, dt.date.max], "one type"),
        (MLPClassifier(passes=1), [[0], [1]], [0, 1], "only the default model"),
    ],
)
def test_what_cannot_be_exported_is_refused(model, X, y, reason):
    with pytest.raises(ValueError, match=reason):
        to_onnx(model.fit(X, y))


def test_the_command_exports(run, customers):
    table = customers[["visits", "rating", "amount"]]
    table.to_csv("data.csv", index=False)
    run("learn model data.csv --target amount --size 256")
    run("export model model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    X = table[json.loads(session.get_modelmeta().custom_metadata_map["columns"])].to_numpy()
    assert_allclose(session.run(None, {"X": X})[0], longhold.load("model").predict(X))

    before = Path("model").read_bytes()
    assert ".onnx" in run("export model model", 1).stderr
    assert Path("model").read_bytes() == before
