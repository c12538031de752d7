"""A Cholesky factor `L` of the first `n` rows of a matrix whose rows come and go."""

import math

import numpy as np

from longhold.compiling import inlined

_LEAST_PIVOT = 1e-13  # relative to the diagonal entry


@inlined
def dot(a: np.ndarray, b: np.ndarray, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@inlined
def append_row(factor: np.ndarray, n: int) -> None:
    """Row `n` comes in as the matrix's new row, and leaves as the factor's.

    A row that depends on the others gets a tiny pivot, so that solving gives a long step along
    the direction in which the matrix is singular.
    """
    row = factor[n]
    solve_lower(factor, n, row)
    row[n] = math.sqrt(max(row[n] - dot(row, row, n), _LEAST_PIVOT * row[n]))


@inlined
def delete_row(factor: np.ndarray, n: int, position: int) -> None:
    """Close the gap, then rotate away what sticks out above the diagonal."""
    for i in range(position, n - 1):
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(position, n - 1):
        length = math.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cos, sin = factor[j, j] / length, factor[j, j + 1] / length
        for i in range(j, n - 1):
            left, right = factor[i, j], factor[i, j + 1]
            factor[i, j], factor[i, j + 1] = cos * left + sin * right, cos * right - sin * left


@inlined
def solve_upper(factor: np.ndarray, n: int, vector: np.ndarray) -> None:
    """`vector[:n] = inverse(L.T) @ vector[:n]`."""
    for i in range(n - 1, -1, -1):
        row = factor[i]
        vector[i] = value = vector[i] * (1 / row[i])
        for j in range(i):
            vector[j] -= value * row[j]


@inlined
def solve_lower(factor: np.ndarray, n: int, vector: np.ndarray) -> None:
    """`vector[:n] = inverse(L) @ vector[:n]`."""
    for i in range(n):
        vector[i] = (vector[i] - dot(factor[i], vector, i)) * (1 / factor[i, i])
