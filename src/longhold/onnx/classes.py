"""From a readout's scores to a classifier's outputs."""

import numpy as np

from longhold.estimators import BaseClassifier
from longhold.estimators.classifying import NEVER
from longhold.estimators.scores import estimates, log_odds
from longhold.onnx.tensors import Outputs, Tensor
from longhold.readouts import ExactReadout


def classify(model: BaseClassifier, scores: Tensor) -> Outputs:
    labels, learner = model.model_.targets, model.model_.learner
    readout, counts = learner.readout, learner.totals
    weights = model._class_weights(labels, counts) * (counts > 0)
    if isinstance(readout, ExactReadout):
        scores += log_odds.weigh(np.zeros(len(weights)), weights)
    elif weights.any():
        excess = (scores - estimates.NOISE_FLOOR).at_least(0)
        scores += excess * (weights / weights[weights > 0].min() - 1)
    scores = scores.unless(weights == 0, NEVER)

    best = scores.op("ArgMax", dtype=np.int64, axis=1, keepdims=0)
    classes = scores.graph.constant(_as_tensor(labels.array))
    outputs: Outputs = {"label": (classes.take(best), ["n"])}
    if isinstance(readout, ExactReadout):
        behind = scores - scores.reduce("Max", 1, keepdims=True)
        tempered = behind * scores.like(_sharpness(readout, counts)).take(best)
        outputs["probabilities"] = tempered.op("Softmax", axis=1), ["n", len(counts)]
    return outputs


def _sharpness(readout: ExactReadout, counts: np.ndarray) -> np.ndarray:
    """(best class, other class) the log odds that a lead of 1 gives."""
    as_probabilities = log_odds.probabilities(readout, slice(None), counts)
    logs = np.log(as_probabilities(np.eye(len(counts)), None))
    return logs.diagonal()[:, None] - logs


def _as_tensor(classes: np.ndarray) -> np.ndarray:
    if classes.dtype.kind in "biuf":
        return classes
    if not all(isinstance(label, str) for label in classes.tolist()):
        raise ValueError(
            "this model cannot be exported: an ONNX output has one type, so the labels must be all "
            "text, all numbers or all booleans"
        )
    return classes.astype(object)
