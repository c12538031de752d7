"""Longhold inside River, on Dask, after a pretrained encoder, and under ONNX Runtime."""

import pickle
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import onnxruntime
from distributed import Client, LocalCluster
from river.forest import ARFClassifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from threadpoolctl import threadpool_limits

import longhold.dask
import longhold.river
from benchmarks import datasets
from benchmarks.measuring import against, fastest, figures, heading, row, timed
from benchmarks.streams import STREAMS, one_at_a_time
from longhold import Classifier, merge
from longhold.encoders import Encoder
from longhold.experiments.datasets import mnist as read_mnist
from longhold.files.images import read_image
from longhold.onnx import to_onnx
from longhold.threads import slices

RIVER_ROWS = 20_000
DASK_ROWS, DASK_COLUMNS, PARTITION_ROWS = 2_400_000, 20, 100_000


def in_river(data: Path) -> None:
    heading("Model", "Streams", "Accuracy", "Forest's", "µs a row", "Forest's", "Speed", "At worst")
    for drift, names in (True, STREAMS), (False, ("keystroke", "segment", "phishing")):
        make = partial(longhold.river.Classifier, drift=drift)
        one_at_a_time(make(), [{0: 0.0}] * 9, [0, 1, 2] * 3)  # compiles
        accuracies, costs = [], []
        for name in names:
            X, y = (each[:RIVER_ROWS].tolist() for each in datasets.table(name, data))
            rows = [dict(enumerate(x)) for x in X]
            runs = [timed(one_at_a_time, it, rows, y) for it in (make(), ARFClassifier(seed=0))]
            accuracies.append([100 * np.mean(np.array(guesses) == y) for guesses, _ in runs])
            costs.append([len(y), *(seconds for _, seconds in runs)])
        n_rows, *seconds = np.sum(costs, axis=0)
        row(
            "With drift" if drift else "Exact",
            len(names),
            *figures(np.mean(accuracies, axis=0), ".1f"),
            *figures([1e6 * total / n_rows for total in seconds], ".0f"),
            against(*seconds),
            against(*max(costs, key=lambda cost: cost[1] / cost[2])[1:]),
        )


def on_dask() -> None:
    shape, chunks = (DASK_ROWS, DASK_COLUMNS), (PARTITION_ROWS, DASK_COLUMNS)
    X = da.random.default_rng(0).normal(size=shape, chunks=chunks)
    y = X[:, :10].argmax(axis=1)
    heading("One-thread workers", "Seconds", "µs a row on a worker", "Speed")
    times = []
    for n_workers in 1, 2:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster):
            longhold.dask.fit(Classifier(size=32), X[:8000].rechunk(1000), y[:8000])  # imports
            model, seconds = timed(longhold.dask.fit, Classifier(), X, y)
        times.append(seconds)
        each = 1e6 * seconds * n_workers / DASK_ROWS
        row(n_workers, f"{seconds:.1f}", f"{each:.1f}", f"{times[0] / seconds:.2f}x")
    megabytes, merging = len(pickle.dumps(model)) / 1e6, fastest(lambda: merge([model, model]))
    print(f"\nA partial model is {megabytes:.0f} MB, and merging two takes {merging:.2f} s.")


@threadpool_limits.wrap(1)
def under_onnx_runtime(data: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    _, (digits, y) = read_mnist(data)
    elec = datasets.table("elec", data)
    cases = {
        "elec": (Classifier(), *elec),
        "elec, with drift": (Classifier(drift=True), *elec),
        "outdoor": (Classifier(), *datasets.table("outdoor", data)),
        "MNIST": (Classifier(), digits[..., None].astype(np.float32), y),
        "MNIST as flat rows": (Classifier(), digits.reshape(len(y), -1).astype(float), y),
    }
    heading("Data", "Rows", "Same label", "File, MB", "Speed against `predict`")
    for name, (model, X, y) in cases.items():
        content = to_onnx(model.fit(X[::2], y[::2])).SerializeToString()
        session, new = onnxruntime.InferenceSession(content, options), X[1::2]
        ours, our_time = timed(model.predict, new)
        parts = [timed(session.run, ["label"], {"X": new[part]}) for part in slices(len(new), 100)]
        agreement = np.mean(np.concatenate([label for (label,), _ in parts]) == ours)
        speed = against(sum(seconds for _, seconds in parts), our_time)
        row(name, len(new), f"{agreement:.3%}", f"{len(content) / 1e6:.1f}", speed)


def after_an_encoder(cifar100: Path) -> None:
    """The first 50 training and 20 test images of each class. The next 10 validate the peers."""
    encoder = Encoder.open("facebook/dinov2-small", side=112)

    def read(part: str, chosen: slice) -> tuple[list[np.ndarray], np.ndarray]:
        classes = sorted((cifar100 / part).iterdir())
        paths = [path for each in classes for path in sorted(each.iterdir())[chosen]]
        return [read_image(str(path)) for path in paths], np.array([p.parent.name for p in paths])

    parts = read("train", slice(50)), read("train", slice(50, 60)), read("test", slice(20))
    (images, y), _, (test_images, test_y) = parts
    model = Classifier(encoder=encoder)
    for start in range(0, len(y), 500):
        model.partial_fit(images[start : start + 500], y[start : start + 500])
    heading("Method", "Accuracy")
    row("Longhold, ten classes at a time", f"{model.score(test_images, test_y):.2%}")

    train, validation, test = ((encoder.embed(each), labels) for each, labels in parts)
    # The last two depend on sums alone, so fitting them at once gives what streaming ends with.
    peers = {
        "Logistic regression, all at once": [
            LogisticRegression(C=c, max_iter=1000) for c in (1, 3, 10, 30, 100)
        ],
        "Streaming LDA": [
            LinearDiscriminantAnalysis("lsqr", shrinkage)
            for shrinkage in (1e-4, 0.1, 0.3, 0.5, 0.8)
        ],
        "Nearest class mean": [NearestCentroid()],
    }
    for name, settings in peers.items():
        best = max((peer.fit(*train) for peer in settings), key=lambda it: it.score(*validation))
        row(name, f"{best.score(*test):.2%}")
