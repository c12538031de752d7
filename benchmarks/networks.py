"""The networks' speed, on one thread and through their public interfaces."""

import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.decomposition import sparse_encode
from threadpoolctl import threadpool_limits

from benchmarks.measuring import fastest, heading, row
from longhold.ensembles import MEMBERS, EnsembleClassifier
from longhold.expansions.feature_sign import random_atoms
from longhold.experiments.coop2013.digits import load_digits
from longhold.networks import FELClassifier, MLPClassifier, feature_sign

_ROWS = 50_000


def _microseconds(estimator, X, y) -> float:
    """Per row of one `partial_fit`, with its checks and scaling."""
    estimator.calibrate(X)
    return fastest(lambda: estimator.partial_fit(X, y), 5) / len(y) * 1e6


def _jax_microseconds(X: np.ndarray, y: np.ndarray, n_hidden: int) -> float:
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax
    import jax.numpy as jnp

    def loss(weights, x, target):
        hidden = jnp.tanh(x @ weights[0] + weights[1])
        return jnp.square(hidden @ weights[2] + weights[3] - target).sum() / 2

    def step(weights, example):
        slopes = jax.grad(loss)(weights, *example)
        return jax.tree.map(lambda weight, slope: weight - slope / 128, weights, slopes), None

    first = jax.random.normal(jax.random.key(0), (X.shape[1], n_hidden)) / np.sqrt(X.shape[1])
    weights = first, jnp.zeros(n_hidden), jnp.zeros((n_hidden, 4)), jnp.zeros(4)
    examples = jnp.asarray(X), jax.nn.one_hot(y, 4)
    train = jax.jit(partial(jax.lax.scan, step))
    return fastest(lambda: jax.block_until_ready(train(weights, examples)), 5) / len(y) * 1e6


@threadpool_limits.wrap(1)
def perceptron() -> None:
    heading(
        "Shape",
        "Longhold, µs a row",
        "`jax.lax.scan`",
        "Ratio",
        "One call a row",
        "As a frame",
        "scikit-learn",
    )
    for n_inputs, n_hidden in (2, 16), (128, 78):
        X = np.random.default_rng(0).normal(size=(_ROWS, n_inputs)).astype(np.float32)
        y = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
        model, peer = MLPClassifier(hidden=n_hidden), neural_network.MLPClassifier(n_hidden)
        ours, theirs = _microseconds(model, X, y), _jax_microseconds(X, y, n_hidden)
        peer.partial_fit(X[:9], y[:9], classes=range(4))
        calls = [
            fastest(partial(estimator.partial_fit, first, y[:1]), 200) * 1e6
            for estimator, first in ((model, X[:1]), (model, pd.DataFrame(X[:1])), (peer, X[:1]))
        ]
        figures = f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"
        row(f"{n_inputs}-{n_hidden}-4", *figures, *(f"{call:.0f}" for call in calls))


@threadpool_limits.wrap(1)
def fixed_layers(data: Path) -> None:
    X, y = load_digits(data, False).train
    member = FELClassifier(**MEMBERS["fel"].get_params())
    pairs = {
        "FEL, 128-64-512-4": (FELClassifier(n_top=4, n_bottom=1), MLPClassifier(hidden=78)),
        "Default FEL": (FELClassifier(), MLPClassifier(hidden=78)),
        "Default feature-sign FEL": (
            FELClassifier(expansion="feature-sign"),
            MLPClassifier(hidden=78),
        ),
        "Default ensemble of seven": (EnsembleClassifier(), member),
    }
    heading("On the MNIST task", "µs a row", "Against", "µs a row", "Ratio")
    for name, (model, peer) in pairs.items():
        ours, theirs = _microseconds(model, X, y), _microseconds(peer, X, y)
        against = "one member" if peer is member else "the perceptron"
        row(name, f"{ours:.2f}", against, f"{theirs:.2f}", f"{ours / theirs:.1f}")


@threadpool_limits.wrap(1)
def sparse_coding() -> None:
    rng = np.random.default_rng(1)
    atoms, signals = random_atoms(512, 64, rng), np.tanh(rng.normal(size=(500, 64)))
    warnings.filterwarnings("ignore", module="sklearn")
    heading(
        "Non-zeros",
        "Longhold, µs",
        "`lasso_cd`",
        "`lasso_lars`",
        "Ratio",
        "Objective above",
    )
    for gamma in 3.0, 1.85, 0.5:
        solvers = [partial(feature_sign, signals, atoms, gamma)] + [
            partial(sparse_encode, signals, atoms, algorithm=name, alpha=gamma / 2)
            for name in ("lasso_cd", "lasso_lars")
        ]
        codes = np.array([solve() for solve in solvers])
        ours, *theirs = (
            fastest(solve, n) / len(signals) * 1e6
            for solve, n in zip(solvers, (3, 3, 1), strict=True)
        )
        objectives = np.square(signals - codes @ atoms).sum(axis=2) + gamma * np.abs(codes).sum(
            axis=2
        )
        row(
            f"{np.count_nonzero(codes[0]) / len(signals):.0f}",
            f"{ours:.1f}",
            *(f"{time:,.0f}" for time in theirs),
            f"{min(theirs) / ours:.1f}",
            f"{(objectives[0] - objectives[1:].min(axis=0)).max():.0e}",
        )
