"""Sparse codes over a dictionary: on their own, and as a network's fixed layer (Coop, §3.3)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from longhold.compiling import lean_kernel
from longhold.expansions.layers import CompiledLayer, FixedLayer
from longhold.expansions.search import Dictionary, Search, capacity_for, solve
from longhold.records import record
from longhold.threads import for_each_slice
from longhold.vectors import add_rows, padded

_SIGNALS_PER_TASK = 512


def feature_sign(signals: Any, dictionary: Any, gamma: float) -> np.ndarray:
    """For each signal, the code `x` with the least `|signal - x @ dictionary|² + gamma * |x|₁`.

    This is feature-sign search (Lee et al., 2007), which is exact. scikit-learn's `sparse_encode`
    solves the same problem at `alpha = gamma / 2`.

    Parameters
    ----------
    signals : (n, features) or (features,)
    dictionary : (atoms, features)
    gamma : float
        Larger gives fewer atoms.

    Examples
    --------
    >>> feature_sign([3.0, 0.2], [[1, 0], [0, 1], [-0.6, 0.8]], gamma=1).tolist()
    [2.5, 0.0, 0.0]
    """
    atoms = _checked(dictionary, gamma)
    if np.ndim(signals) == 1:
        return feature_sign(np.reshape(signals, (1, -1)), atoms, gamma)[0]
    signals = check_array(signals, dtype=np.float64, order="C", input_name="signals")
    if signals.shape[1] != atoms.shape[1]:
        raise ValueError(
            f"the signals have {signals.shape[1]} features, but the atoms have {atoms.shape[1]}; "
            "the dictionary must have one atom in each row"
        )
    prepared, codes = Dictionary.of(atoms), np.zeros((len(signals), len(atoms)))

    def encode(part: slice) -> None:
        _solve_each(prepared, signals[part], float(gamma), Search.empty(*atoms.shape), codes[part])

    for_each_slice(encode, len(signals), _SIGNALS_PER_TASK)
    return codes


def learn_dictionary(
    signals: Any, n_atoms: int, gamma: float, *, n_rounds: int = 20, random_state: Any = 0
) -> np.ndarray:
    """(n_atoms, features) atoms of length 1 that give `signals` good codes at this `gamma`.

    Each round finds the codes, then moves each atom in turn to its best place given the rest.
    """
    signals = check_array(signals, dtype=np.float64, input_name="signals")
    rng = np.random.default_rng(random_state)
    atoms = random_atoms(n_atoms, signals.shape[1], rng)
    for _ in range(n_rounds):
        codes = feature_sign(signals, atoms, gamma)
        overlaps, sums = codes.T @ codes, codes.T @ signals
        for j in range(n_atoms):
            best = sums[j] - overlaps[j] @ atoms + overlaps[j, j] * atoms[j]
            if overlaps[j, j] == 0:  # unused, so it starts again at a signal
                best = signals[rng.integers(len(signals))]
            if best.any():
                atoms[j] = best / np.linalg.norm(best)
    return atoms


def random_atoms(n_atoms: int, n_features: int, rng: np.random.Generator) -> np.ndarray:
    atoms = rng.normal(size=(n_atoms, n_features))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


@record
@dataclass(frozen=True, eq=False)
class FeatureSign(FixedLayer):
    """The code is that of `feature_sign`, except that it is never empty.

    An empty code passes no gradient, so a network would never recover from it. Gamma is therefore
    cut, for a faint signal, to half of the value at which its code would vanish.
    """

    atoms: np.ndarray  # (width, n_hidden)
    gamma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "atoms", _checked(self.atoms, self.gamma).copy())

    @property
    def n_hidden(self) -> int:
        return self.atoms.shape[1]

    @property
    def width(self) -> int:
        return len(self.atoms)

    @property
    def capacity(self) -> int:
        return capacity_for(self.width, self.n_hidden)

    def scratch(self) -> Search:
        return Search.empty(self.width, self.n_hidden)

    def compile(self) -> CompiledLayer:
        return _FeatureSign(Dictionary.of(self.atoms), padded(self.atoms), float(self.gamma))


class _FeatureSign(NamedTuple):
    dictionary: Dictionary
    by_unit: np.ndarray
    gamma: float

    def fire(
        self, hidden: np.ndarray, scratch: Search, units: np.ndarray, values: np.ndarray
    ) -> int:
        n = solve(self.dictionary, hidden, self.gamma, True, scratch)
        for i in range(n):
            units[i], values[i] = scratch.active[i], scratch.x[i]
        return n

    def pass_back(self, units: np.ndarray, pulls: np.ndarray, n: int, out: np.ndarray) -> None:
        add_rows(self.by_unit, units, pulls, n, out)

    def efficiency(self, hidden: np.ndarray, scratch: Search) -> float:
        """The length of the reconstruction, whose square the code takes off the objective."""
        energy = 0.0
        for feature in range(len(scratch.residual)):
            energy += (hidden[feature] - scratch.residual[feature]) ** 2
        return math.sqrt(energy)


def _checked(dictionary: Any, gamma: float) -> np.ndarray:
    if not (0 <= gamma < math.inf):
        raise ValueError(f"gamma must be a number that is 0 or more, not {gamma!r}")
    return check_array(dictionary, dtype=np.float64, input_name="dictionary")


@lean_kernel
def _solve_each(
    dictionary: Dictionary, signals: np.ndarray, gamma: float, search: Search, codes: np.ndarray
) -> None:
    for row in range(len(signals)):
        for i in range(solve(dictionary, signals[row], gamma, False, search)):
            codes[row, search.active[i]] = search.x[i]
