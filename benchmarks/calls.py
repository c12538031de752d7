"""The estimators' methods, called with one row and with many, as arrays and as frames."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn import neural_network
from sklearn.base import is_classifier

from benchmarks.measuring import against, fastest, heading, row
from benchmarks.synthetic import N_CLASSES, as_frame, synthetic
from longhold import Classifier, Regressor, networks
from longhold.ensembles import EnsembleClassifier
from longhold.transformers import Expander

_BATCH = 20_000
_FORMS: dict[str, tuple[int, Callable[[np.ndarray], Any]]] = {
    "One row": (1, np.asarray),
    "One row, pandas": (1, as_frame),
    f"{_BATCH:,} rows": (_BATCH, np.asarray),
    "pandas": (_BATCH, as_frame),
    "Arrow": (_BATCH, lambda X: pa.table(as_frame(X))),
}
_MODELS: dict[str, tuple[Callable[[], Any], list[str]]] = {
    "`Classifier`": (Classifier, ["predict_proba", "familiarity"]),
    "With drift": (partial(Classifier, drift=True), ["predict_proba", "prequential"]),
    "`Regressor`": (Regressor, ["return_std"]),
    "Perceptron": (networks.MLPClassifier, []),
    "With rehearsal": (partial(networks.MLPClassifier, remedy="pseudorehearsal"), []),
    "FEL": (networks.FELClassifier, []),
    "With feature-sign": (partial(networks.FELClassifier, expansion="feature-sign"), []),
    "Ensemble": (EnsembleClassifier, []),
}
_LEARNING = ("partial_fit", "prequential")


def calls() -> None:
    """The peer is scikit-learn's perceptron, learning or predicting the same rows."""
    heading("Model", "Call", *_FORMS)
    peer = partial(neural_network.MLPClassifier, random_state=0)
    theirs = {name: list(_microseconds(peer, name)) for name in ("partial_fit", "predict")}
    for method, times in theirs.items():
        row("scikit-learn", f"`{method}`", *map(_rounded, times))

    def report(name: str, make: Callable[[], Any], method: str) -> None:
        peers = theirs["partial_fit" if method in _LEARNING else "predict"]
        pairs = zip(_microseconds(make, method), peers, strict=True)
        row(name, f"`{method}`", *(f"{_rounded(a)} ({against(a, b)})" for a, b in pairs))

    for name, (make, more) in _MODELS.items():
        for method in "partial_fit", "predict", *more:
            report(name if method == "partial_fit" else "", make, method)
    report("`Expander`", Expander, "transform")


def _microseconds(make: Callable[[], Any], method: str) -> Iterator[float]:
    """For each row, in each of the forms."""
    X, y = synthetic(_BATCH)
    for n_rows, form in _FORMS.values():
        model = make()
        classes = (
            {"classes": range(N_CLASSES)}
            if hasattr(model, "predict") and is_classifier(model)
            else {}
        )
        getattr(model, "partial_fit", model.fit)(form(X[:2_000]), y[:2_000], **classes)
        call = (
            partial(model.predict, return_std=True)
            if method == "return_std"
            else getattr(model, method)
        )
        arguments = [form(X[:n_rows]), y[:n_rows]][: 2 if method in _LEARNING else 1]
        n_calls = 512 if n_rows == 1 else 1  # so that work which waits for more rows is counted
        seconds = fastest(partial(_repeat, call, arguments, n_calls))
        yield seconds / n_calls / n_rows * 1e6


def _repeat(call: Callable[..., object], arguments: list[Any], n_calls: int) -> None:
    for _ in range(n_calls):
        call(*arguments)


def _rounded(microseconds: float) -> str:
    return f"{microseconds:,.0f}" if microseconds >= 10 else f"{microseconds:.2g}"


def one_row() -> None:
    """After 2,000 rows at once, 3,000 times learn one row and predict the next."""

    def alternate(make: Any, X: Any, y: np.ndarray) -> None:
        model = make().partial_fit(X[:2000], y[:2000], classes=range(N_CLASSES))
        for at in range(2000, 5000):
            model.partial_fit(X[at : at + 1], y[at : at + 1]).predict(X[at + 1 : at + 2])

    heading("Input", "Perceptron, µs a row", "Longhold", "With drift")
    (narrow, y), (wide, wide_y) = synthetic(5001), synthetic(5001, 384)
    peer = partial(neural_network.MLPClassifier, random_state=0)
    for name, X, labels in [
        ("Array, 20 columns", narrow, y),
        ("pandas, 20 columns", as_frame(narrow), y),
        ("Array, 384 columns", wide, wide_y),
    ]:
        theirs, *ours = (
            fastest(partial(alternate, make, X, labels), repeats=2) / 3000 * 1e6
            for make in (peer, Classifier, partial(Classifier, drift=True))
        )
        row(name, _rounded(theirs), *(f"{_rounded(it)} ({against(it, theirs)})" for it in ours))


def sequences() -> None:
    """The peer is scikit-learn's perceptron, given each sequence as one flat row."""
    X, y = synthetic(5_000, 80)
    steps = X.reshape(len(X), 10, 8)
    peer = neural_network.MLPClassifier(random_state=0).partial_fit(X, y, classes=range(N_CLASSES))
    heading("Model", "One sequence", "5,000 as an array", "As a list", "`step`")
    forms = [steps[:1], steps, list(steps)]
    theirs = [fastest(partial(peer.partial_fit, X[: len(it)], y[: len(it)]), 9) for it in forms]
    for make in networks.ElmanClassifier, networks.RecurrentFELClassifier:
        model = make().partial_fit(steps, y)
        ours = [fastest(partial(model.partial_fit, it, y[: len(it)]), 9) for it in forms]
        ours.append(fastest(partial(model.step, steps[0, 0], y[0]), 50))
        cells = zip(ours, [*theirs, theirs[0]], [*map(len, forms), 1], strict=True)
        row(
            f"`{make.__name__}`",
            *(f"{_rounded(a / n * 1e6)} ({against(a, b)})" for a, b, n in cells),
        )
