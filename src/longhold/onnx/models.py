"""From an estimator to a graph: what can be exported, the readout, and the outputs."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, helper

from longhold.codes import Code
from longhold.estimators import BaseClassifier, Estimator
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns, FoldedColumns
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.embedding import encoder_of
from longhold.estimators.learner import Learner
from longhold.expansions import Filters, Projection, Tiles
from longhold.files.replacing import replacing
from longhold.onnx.classes import classify
from longhold.onnx.images import encode_filters
from longhold.onnx.tables import encode_projection, encode_tiles
from longhold.onnx.tensors import Graph, Tensor
from longhold.threads import slices

_ENCODERS: dict[type, Any] = {
    Tiles: encode_tiles,
    Projection: encode_projection,
    Filters: encode_filters,
}
_MAX_BYTES = 2_000_000_000  # of one protocol buffer, with room to spare
_PROBES_AT_ONCE = 512


def export(model: Estimator[Any], path: str | os.PathLike[str]) -> None:
    """Write `to_onnx(model)` to a file."""
    content = to_onnx(model).SerializeToString()
    with replacing(Path(path)) as file:
        file.write(content)


def to_onnx(model: Estimator[Any]) -> ModelProto:
    """A graph that predicts as `model` does now, and holds none of its sums.

    The input `X` is float64 (rows, columns), or for images float32 (n, height, width, channels).
    The first output is `label` or `value`. Without drift, a classifier adds `probabilities`.
    """
    _require_exportable(model)
    graph, learner, targets = Graph(), model.model_.learner, model.model_.targets
    notes: dict[str, Any] = {}
    if isinstance(learner.layout, Columns):
        source, shape = Tensor(graph, "X", np.float64), ["n", learner.layout.n_inputs]
        notes["columns"] = learner.layout.names
    else:
        source, shape = Tensor(graph, "X", np.float32), ["n", "height", "width", "channels"]

    encode = _ENCODERS[type(learner.expansion)]
    scores = _read_out(learner, *encode(learner.expansion, source))
    if isinstance(model, BaseClassifier):
        outputs = classify(model, scores)
        notes["classes"] = targets.classes
    else:
        dims = targets.origin.shape
        outputs = {"value": (scores.reshape(0, *dims) + targets.origin, ["n", *dims])}

    if graph.n_bytes > _MAX_BYTES:
        raise ValueError("this model cannot be exported: it is beyond ONNX's limit of 2 GB")
    proto = graph.finish(source, shape, outputs)
    helper.set_model_props(proto, {name: json.dumps(it) for name, it in notes.items() if it})
    return proto


def _require_exportable(model: Estimator[Any]) -> None:
    if not isinstance(model, DefaultEstimator):
        name = type(model).__name__
        raise ValueError(f"only the default model can be exported, and this is a {name}")
    learner = model._learned().learner
    layout = learner.layout
    if encoder_of(learner):
        reason = "it runs a pretrained encoder. Export that apart, and learn from its embeddings"
    elif isinstance(layout, FoldedColumns):
        reason = "it reads a very wide sparse matrix, and the graph's input is dense"
    elif isinstance(layout, Columns) and not layout.are_all_numbers:
        j = int(layout.are(Kind.CATEGORY, Kind.DATE).argmax())
        reason = f"column {layout.name_of(j)!r} is a {layout.kinds[j]}, and the graph takes numbers"
    else:
        return
    raise ValueError(f"this model cannot be exported: {reason}")


def _read_out(learner: Learner, cells: Tensor | None, dense: Tensor) -> Tensor:
    """Both readouts are affine in the code, so their outputs for single entries define them."""
    n_cells, predict = learner.expansion.n_cells, learner.readout.predict
    n_terms = learner.expansion.width - n_cells

    def probe(cells: np.ndarray, dense: np.ndarray) -> np.ndarray:
        return predict(Code(cells.astype(np.uint16), dense.astype(np.float32), n_cells))

    intercept = probe(np.empty((1, 0)), np.zeros((1, n_terms)))
    by_term = [
        probe(np.empty((run.stop - run.start, 0)), np.eye(run.stop - run.start, n_terms, run.start))
        for run in slices(n_terms, _PROBES_AT_ONCE)
    ]
    scores = dense.astype(np.float64) @ (np.concatenate(by_term) - intercept) + intercept
    if cells is None:
        return scores
    by_cell = probe(np.arange(n_cells)[:, None], np.zeros((n_cells, n_terms), np.float32))
    return scores + scores.like(by_cell - intercept).take(cells).reduce("Sum", 1)
