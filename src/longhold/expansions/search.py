"""Feature-sign search (Lee et al., 2007; Table 3.1 of Coop, 2013).

It minimises `|signal - x @ atoms|² + gamma * |x|₁`. With the signs of `x` guessed, that is least
squares; the search improves the guess until no atom wants to join, leave or change its sign.
Below, the objective is halved, so an atom wants to join when its product with the residual is
beyond `threshold = gamma / 2`.
"""

import math
from typing import NamedTuple

import numpy as np

from longhold.compiling import inlined
from longhold.expansions.cholesky import append_row, delete_row, dot, solve_lower, solve_upper
from longhold.vectors import N_LANES, add_rows, clear, largest_size, padded, padded_zeros

_TOLERANCE = 1e-12  # relative to the largest product that the signal could have with an atom
_LEVELS = 32_767
_SHORTLIST = 0.3  # of the way from the threshold to the most eager atom
_STAYS_LISTED = 0.1  # likewise; below it, atoms off the list may have overtaken
_FEW = 24  # atoms, all of which are worth trying
_STEPS_PER_ATOM = 200  # far beyond need; it ends a cycle that rounding could cause


class Dictionary(NamedTuple):
    atoms: np.ndarray  # (atoms, features) float64
    screen: np.ndarray  # (features, atoms) int16 and padded; `longest` is `_LEVELS`
    longest: float  # the largest norm of an atom

    @classmethod
    def of(cls, atoms: np.ndarray) -> "Dictionary":
        longest = float(np.linalg.norm(atoms, axis=1).max()) or 1.0
        screen = padded(np.rint(atoms.T / longest * _LEVELS), np.int16)
        return cls(np.ascontiguousarray(atoms, np.float64), screen, longest)


class Search(NamedTuple):
    """Working memory. The first `n` entries of the first six belong to the active atoms."""

    active: np.ndarray
    x: np.ndarray
    signs: np.ndarray
    downhill: np.ndarray
    direction: np.ndarray
    factor: np.ndarray  # of the active atoms' Gram matrix
    residual: np.ndarray
    shortlist: np.ndarray
    rough_residual: np.ndarray
    rough_products: np.ndarray
    every_feature: np.ndarray

    @classmethod
    def empty(cls, n_atoms: int, n_features: int) -> "Search":
        capacity = capacity_for(n_atoms, n_features)
        return cls(
            active=np.zeros(capacity, np.uint32),
            x=np.zeros(capacity),
            signs=np.zeros(capacity),
            downhill=np.zeros(capacity),
            direction=np.zeros(capacity),
            factor=np.zeros((capacity, capacity)),
            residual=np.zeros(n_features),
            shortlist=np.zeros(n_atoms + N_LANES, np.uint32),
            rough_residual=np.zeros(n_features, np.float32),
            rough_products=padded_zeros(n_atoms),
            every_feature=np.arange(n_features, dtype=np.uint32),
        )


def capacity_for(n_atoms: int, n_features: int) -> int:
    """A solution needs no more atoms than features, but one joins before another leaves."""
    return min(n_atoms, n_features + 1)


@inlined
def solve(
    dictionary: Dictionary, signal: np.ndarray, gamma: float, never_empty: bool, search: Search
) -> int:
    """Leave the solution in `search.active` and `search.x`, and return its number of atoms.

    With `never_empty`, gamma is at most half of what would make the solution zero.
    """
    residual, n_features = search.residual, len(search.residual)
    for feature in range(n_features):
        residual[feature] = signal[feature]
    tolerance = _TOLERANCE * dictionary.longest * math.sqrt(dot(residual, residual, n_features))
    threshold, n, n_steps, most_steps = gamma / 2, 0, 0, _STEPS_PER_ATOM * len(search.x)

    while True:
        unit = _screen(dictionary, n, search)
        if never_empty and n_steps == 0:
            threshold = min(threshold, unit * largest_size(search.rough_products) / 2)
        excess = max(unit * largest_size(search.rough_products) - threshold, 0)
        n_listed = _make_shortlist((threshold + tolerance) / unit, excess / unit, search)
        bar = threshold + max(tolerance, _STAYS_LISTED * (excess - _rounding(n_features) * unit))
        steps_before = n_steps
        while n < len(search.x) and n_steps < most_steps:
            n_listed, product = _rank_shortlist(dictionary, bar, n_listed, search)
            if n_listed == 0:
                break
            n_listed -= 1
            _activate(dictionary, search.shortlist[n_listed], product, threshold, n, search)
            n += 1
            while n_steps < most_steps:
                n, is_optimal = _step(dictionary, threshold, n, search)
                n_steps += 1
                if is_optimal:
                    break
                _aim(dictionary, threshold, n, search)
        if n_steps == steps_before:
            return n


@inlined
def _screen(dictionary: Dictionary, n: int, search: Search) -> float:
    """Roughly multiply the residual by every inactive atom, and return the products' unit."""
    residual, n_features = search.residual, len(search.residual)
    length = max(math.sqrt(dot(residual, residual, n_features)), 1e-300)
    for feature in range(n_features):
        search.rough_residual[feature] = residual[feature] * (1 / (length * _LEVELS))
    clear(search.rough_products)
    add_rows(
        dictionary.screen,
        search.every_feature,
        search.rough_residual,
        n_features,
        search.rough_products,
    )
    for i in range(n):
        search.rough_products[search.active[i]] = 0
    return length * dictionary.longest


@inlined
def _rounding(n_features: int) -> float:
    """The most by which a rough product can be off: from its levels, and from float32."""
    return 0.5 / _LEVELS * math.sqrt(n_features) + 2.0**-22 * n_features


@inlined
def _make_shortlist(threshold: float, excess: float, search: Search) -> int:
    """List the most eager atoms; or, if few may want to join, all of those."""
    products, shortlist = search.rough_products, search.shortlist
    margin = _rounding(len(search.residual))
    bar, n_above = np.float32(max(threshold - margin, 0)), 0
    for atom in range(len(products)):
        n_above += abs(products[atom]) > bar
    if n_above > _FEW and excess > 4 * margin:
        bar = np.float32(threshold + _SHORTLIST * excess)
    n_listed = 0
    for atom in range(len(products) if n_above else 0):
        shortlist[np.uint64(n_listed)] = atom
        n_listed += abs(products[atom]) > bar
    return n_listed


@inlined
def _rank_shortlist(
    dictionary: Dictionary, threshold: float, n_listed: int, search: Search
) -> tuple[int, float]:
    """Keep the atoms that want to join, with the most eager last; return its exact product."""
    shortlist, n_kept, best, best_product = search.shortlist, 0, 0, 0.0
    for i in range(n_listed):
        atom = shortlist[i]
        product = dot(dictionary.atoms[atom], search.residual, len(search.residual))
        if abs(product) > abs(best_product):
            best, best_product = n_kept, product
        shortlist[n_kept] = atom
        n_kept += abs(product) > threshold
    if n_kept:
        shortlist[best], shortlist[n_kept - 1] = shortlist[n_kept - 1], shortlist[best]
    return n_kept, best_product


@inlined
def _activate(
    dictionary: Dictionary, atom: int, product: float, threshold: float, n: int, search: Search
) -> None:
    """Add an atom and aim. The others are at their optimum, which spares most of `_aim`."""
    atoms, sign = dictionary.atoms, math.copysign(1, product)
    search.active[n], search.x[n], search.signs[n] = atom, 0, sign
    for i in range(n + 1):
        search.factor[n, i] = dot(atoms[atom], atoms[search.active[i]], atoms.shape[1])
        search.downhill[i] = search.direction[i] = 0
    append_row(search.factor, n)
    search.downhill[n] = product - threshold * sign
    search.direction[n] = search.downhill[n] / search.factor[n, n]
    solve_upper(search.factor, n + 1, search.direction)


@inlined
def _aim(dictionary: Dictionary, threshold: float, n: int, search: Search) -> None:
    """Find the direction to the optimum for the guessed signs."""
    for i in range(n):
        product = dot(dictionary.atoms[search.active[i]], search.residual, len(search.residual))
        search.downhill[i] = search.direction[i] = product - threshold * search.signs[i]
    solve_lower(search.factor, n, search.direction)
    solve_upper(search.factor, n, search.direction)


@inlined
def _step(dictionary: Dictionary, threshold: float, n: int, search: Search) -> tuple[int, bool]:
    """Move in the direction, and say whether the guessed signs held all the way."""
    atoms, x, direction, residual = dictionary.atoms, search.x, search.direction, search.residual
    length, leaving, signs_hold = _line_search(threshold, n, search)

    for i in range(n):
        change = -x[i] if i == leaving else length * direction[i]
        x[i] += change
        search.signs[i] = math.copysign(1, x[i])
        atom = atoms[search.active[i]]
        for feature in range(len(residual)):
            residual[feature] -= change * atom[feature]
    if leaving < 0:
        return n, signs_hold
    delete_row(search.factor, n, leaving)
    for i in range(leaving, n - 1):
        search.active[i], x[i], search.signs[i] = (
            search.active[i + 1],
            x[i + 1],
            search.signs[i + 1],
        )
    return n - 1, False


@inlined
def _line_search(threshold: float, n: int, search: Search) -> tuple[float, int, bool]:
    """The best of the full step and the places where a coefficient passes through zero."""
    x, direction = search.x, search.direction
    curvature = dot(search.downhill, direction, n)
    length, leaving, lowest = 1.0, -1, np.inf
    for i in range(n):
        if (x[i] + direction[i]) * search.signs[i] < 0:
            crossing = -x[i] / direction[i]
            change = _change_at(crossing, curvature, threshold, n, search)
            if change < lowest:
                length, leaving, lowest = crossing, i, change
    if leaving < 0 or _change_at(1.0, curvature, threshold, n, search) < lowest:
        return 1.0, -1, leaving < 0
    return length, leaving, False


@inlined
def _change_at(length: float, curvature: float, threshold: float, n: int, search: Search) -> float:
    """The objective's change: a parabola, plus a cost for each sign that was guessed wrong."""
    wrong = 0.0
    for i in range(n):
        wrong += max(-(search.x[i] + length * search.direction[i]) * search.signs[i], 0.0)
    return curvature * length * (length / 2 - 1) + 2 * threshold * wrong
