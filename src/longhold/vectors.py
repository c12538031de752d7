"""Products of a matrix's chosen rows, sixteen columns at a time.

Every matrix and vector here is float32, with its last axis padded by zeros to whole registers.
A matrix that is only read may hold small integers, so that more of it stays in the cache.
`rows` and `values` together are a sparse vector, of which the first `n` entries count.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from longhold.compiling import inlined
from longhold.lanes import access, largest, total

N_LANES = 16
_CACHE_LINE = 64
load, store, splat = access(N_LANES)


def padded_zeros(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """It starts on a cache line, since a load across two costs double."""
    shape = (*shape[:-1], -(-shape[-1] // N_LANES) * N_LANES)
    memory = np.zeros(math.prod(shape) + _CACHE_LINE, dtype)
    start = -memory.__array_interface__["data"][0] % _CACHE_LINE // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


def padded(array: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    copy = padded_zeros(*array.shape, dtype=dtype)
    copy[..., : array.shape[-1]] = array
    return copy


@inlined
def n_registers(array: np.ndarray) -> int:
    return array.shape[-1] >> 4


@inlined
def clear(vector: np.ndarray) -> None:
    for at in range(n_registers(vector)):
        store(vector, at, splat(0))


@inlined
def largest_size(vector: np.ndarray) -> float:
    """`np.abs(vector).max()`."""
    sizes = splat(0)
    for at in range(n_registers(vector)):
        sizes = max(sizes, max(load(vector, at), load(vector, at) * -1))
    return largest(sizes)


@inlined
def add_rows(
    matrix: np.ndarray, rows: np.ndarray, values: np.ndarray, n: int, out: np.ndarray
) -> None:
    """`out += values[:n] @ matrix[rows[:n]]`."""
    width = n_registers(matrix)
    for at in range(0, width - 3, 4):  # four sums at once keep the processor busy
        a, b, c, d = load(out, at), load(out, at + 1), load(out, at + 2), load(out, at + 3)
        for i in range(n):
            place, value = rows[i] * width + at, values[i]
            a, b = a + load(matrix, place) * value, b + load(matrix, place + 1) * value
            c, d = c + load(matrix, place + 2) * value, d + load(matrix, place + 3) * value
        for offset, sums in enumerate((a, b, c, d)):
            store(out, at + offset, sums)
    for at in range(width & ~3, width):
        a, b = load(out, at), splat(0)
        for i in range(n):
            a, b = b, a + load(matrix, rows[i] * width + at) * values[i]
        store(out, at, a + b)


@inlined
def add_to_rows(
    matrix: np.ndarray, rows: np.ndarray, values: np.ndarray, n: int, vector: np.ndarray, by: float
) -> None:
    """`matrix[rows[:n]] += by * np.outer(values[:n], vector)`."""
    width = n_registers(matrix)
    for at in range(0, width - 3, 4):
        a, b = load(vector, at) * by, load(vector, at + 1) * by
        c, d = load(vector, at + 2) * by, load(vector, at + 3) * by
        for i in range(n):
            place, value = rows[i] * width + at, values[i]
            for offset, scaled in enumerate((a, b, c, d)):
                store(matrix, place + offset, load(matrix, place + offset) + scaled * value)
    for at in range(width & ~3, width):
        scaled = load(vector, at) * by
        for i in range(n):
            place = rows[i] * width + at
            store(matrix, place, load(matrix, place) + scaled * values[i])


@inlined
def dot_rows(
    matrix: np.ndarray, rows: np.ndarray, n: int, vector: np.ndarray, out: np.ndarray
) -> None:
    """`out[:n] = matrix[rows[:n]] @ vector`."""
    width = n_registers(matrix)
    for i in range(n):
        products = load(matrix, rows[i] * width) * load(vector, 0)
        for at in range(1, width):
            products = products + load(matrix, rows[i] * width + at) * load(vector, at)
        out[i] = total(products)


@inlined
def tanh_in_place(vector: np.ndarray) -> None:
    """Nine terms of Lambert's continued fraction, which are right to 1e-5."""
    for at in range(n_registers(vector)):
        x = max(min(load(vector, at), 6.29), -6.29)
        xx = x * x
        above = (((xx + 990) * xx + 135_135) * xx + 4_729_725) * xx + 34_459_425
        below = (((xx * 45 + 13_860) * xx + 945_945) * xx + 16_216_200) * xx + 34_459_425
        store(vector, at, x * above / below)
