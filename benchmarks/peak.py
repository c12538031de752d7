"""The hot kernels' arithmetic, as a share of what a large matrix product achieves.

Each count is of the operations that the kernel does in its main loops. A multiply-add is two.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measuring import fastest, heading, row
from benchmarks.synthetic import N_CLASSES, synthetic
from longhold import Classifier
from longhold.expansions.convolution import POOL, POOLS, SQUARES
from longhold.networks import MLPClassifier
from longhold.readouts.drift.state import N_FILTERS

_SIDE = 3_000
_ROWS = 8_192


class _Kernel(NamedTuple):
    name: str
    dtype: type
    n_operations: float
    work: Callable[[], object]


@threadpool_limits.wrap(1)
def peak() -> None:
    peaks = {}
    for dtype in np.float32, np.float64:
        matrix = np.random.default_rng(0).normal(size=(2, _SIDE, _SIDE)).astype(dtype)
        peaks[dtype] = 2 * _SIDE**3 / fastest(partial(np.matmul, *matrix))
    heading("Kernel", "Type", "GFLOP/s", "Share of the product's")
    for dtype, rate in peaks.items():
        row(f"A product of two {_SIDE:,}-square matrices", dtype.__name__, f"{rate / 1e9:.0f}", "")
    for name, dtype, n_operations, work in (*_dense(), *_sparse()):
        rate = n_operations / fastest(work)
        row(name, dtype.__name__, f"{rate / 1e9:.1f}", f"{rate / peaks[dtype]:.0%}")


def _learner(estimator: Any, X: np.ndarray) -> Any:
    return estimator.fit(X[:300], np.arange(300) % N_CLASSES).model_.learner


def _dense() -> Iterator[_Kernel]:
    images = np.random.default_rng(0).integers(256, size=(_ROWS, 32, 32, 3), dtype=np.uint8)
    learner = _learner(Classifier(), images)
    filters, gram = learner.expansion, learner.readout.sums.gram
    each = (POOLS * POOL) ** 2 * filters.bank.size
    each += 2 * (POOLS**2 * filters.mixing.size + SQUARES**2 * filters.second_bank.size)
    encode = partial(filters.encode, images)
    yield _Kernel("Filters, on colour images", np.float32, 2 * each * _ROWS, encode)
    adding = partial(gram.add, encode(), np.ones(_ROWS))
    yield _Kernel("Gram matrix, dense code", np.float32, filters.width**2 * _ROWS, adding)
    yield _Kernel("Factorisation", np.float64, filters.width**3 / 3, partial(gram.factor, 1.0))

    X, _ = synthetic(_ROWS, 768)
    projection = _learner(Classifier(), X).expansion
    each = 2 * projection.directions.size
    yield _Kernel(
        "Projection of 768 columns", np.float32, each * _ROWS, partial(projection.encode, X)
    )

    X, y = synthetic(_ROWS, 128)
    network = MLPClassifier(hidden=128).partial_fit(X, y)
    each = 4 * 129 * 128 + 6 * 128 * N_CLASSES
    yield _Kernel(
        "Perceptron, 128-128-4", np.float32, each * _ROWS, partial(network.partial_fit, X, y)
    )


def _sparse() -> Iterator[_Kernel]:
    (X, y), weights = synthetic(_ROWS), np.ones(_ROWS)
    learner = _learner(Classifier(), X)
    code = learner.expansion.encode(X)
    n_blocks, n_terms = code.cells.shape[1], code.dense.shape[1]
    each = n_blocks * (n_blocks + 1) / 2 + 2 * n_blocks * n_terms
    adding = partial(learner.readout.sums.gram.add, code, weights)
    yield _Kernel("Gram matrix, tiles", np.float64, each * _ROWS, adding)

    learner = _learner(Classifier(drift=True), X)
    code = learner.expansion.encode(X)
    n_entries = code.cells.shape[1] + code.dense.shape[1] + 1
    each = n_entries * N_FILTERS * (4 * N_CLASSES + 11)
    filtering = partial(learner.readout.learn, code, np.eye(N_CLASSES)[y], weights)
    yield _Kernel("Drift filters, 4 classes", np.float32, each * _ROWS, filtering)
