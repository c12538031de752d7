"""Files that an earlier Longhold saved still load, predict the same, and go on learning.

After a deliberate change of the format, or of the code that an expansion gives, renew them with
`python tests/test_saved_models.py`.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from longhold import Classifier, Regressor, load
from longhold.cli import app
from longhold.ensembles import EnsembleClassifier
from longhold.networks import FELClassifier, FELRegressor

FOLDER = Path(__file__).with_name("saved_models")
EXPECTED = FOLDER / "predictions.json"

# Made without a random generator, whose numbers may change between versions of NumPy.
NUMBERS = (np.arange(40 * 36).reshape(40, 36) ** 2 % 101) / 4
TABLE = pd.DataFrame(
    {
        "amount": np.where(NUMBERS[:, 1] > 3, NUMBERS[:, 0], np.nan),
        "shop": np.array(["north", "south", "007"])[np.arange(40) % 3],
        "day": pd.date_range("2026-01-01", periods=40, freq="9D"),
    }
)
IMAGES = NUMBERS.reshape(40, 6, 6)
LABELS, QUANTITIES = np.where(NUMBERS[:, 0] > 12, "high", "low"), NUMBERS[:, 0] + NUMBERS[:, 2]

# Each name's estimator, the method that it first learns by, and its rows.
KINDS = {
    "table": (Classifier(size=32), "fit", TABLE, LABELS),
    "regression": (Regressor(size=32), "fit", TABLE, QUANTITIES),
    "warming-up": (Classifier(size=32), "partial_fit", TABLE, LABELS),
    "drift": (Classifier(size=32, drift=True), "fit", TABLE, LABELS),
    "drift-regression": (Regressor(size=32, drift=True), "fit", TABLE, QUANTITIES),
    "projection": (Classifier(size=32, expansion="projection"), "fit", NUMBERS[:, :4], LABELS),
    "images": (Classifier(size=32), "fit", IMAGES, LABELS),
    "network": (FELClassifier(size=32), "fit", NUMBERS[:, :4], LABELS),
    "ensemble": (EnsembleClassifier(member=FELRegressor(size=32)), "fit", NUMBERS[:, :4], LABELS),
}


def outputs_of(model, X):
    return getattr(model, "predict_proba", model.predict)(X[:3]).round(6).tolist()


def history_of(name):
    """The outputs of a saved model, and its outputs after it has learned some more."""
    model, (_, _, X, y) = load(FOLDER / f"{name}.model"), KINDS[name]
    return [outputs_of(model, X), outputs_of(model.partial_fit(X[30:], y[30:]), X)]


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_model_predicts_and_learns_as_it_did(name):
    assert_allclose(history_of(name), json.loads(EXPECTED.read_text())[name], atol=1e-3)


def test_a_saved_ledger_still_knows_its_input(run):
    shutil.copy(FOLDER / "command-line.model", "model")
    TABLE.assign(label=LABELS).to_csv("grown.csv", index=False)
    assert "skipping 30 rows learned before" in run("learn model grown.csv").stderr


def renew():
    for name, (model, method, X, y) in KINDS.items():
        getattr(model, method)(X[:30], y[:30]).save(FOLDER / f"{name}.model")
    lines = [f'"{name}": {json.dumps(history_of(name))}' for name in KINDS]
    EXPECTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    with tempfile.TemporaryDirectory() as folder:
        arguments = ["learn", f"{folder}/model", "-", "--target", "label", "--size", "32"]
        rows = TABLE.assign(label=LABELS)[:30].to_csv(index=False)
        CliRunner().invoke(app, arguments, input=rows)
        shutil.copy(f"{folder}/model", FOLDER / "command-line.model")


if __name__ == "__main__":
    renew()
