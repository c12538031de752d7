"""The two layers of fixed filters, for one image and for its mirror image.

The first layer's responses are divided by the local contrast, thresholded on both signs, and
averaged over pools. The second layer reads their square roots in squares of 2 by 2 pools.
"""

from typing import NamedTuple

import numpy as np

from longhold.compiling import inlined, lean_kernel
from longhold.expansions import filter_bank, resizing
from longhold.lanes import total
from longhold.vectors import add_rows, clear, load, n_registers, padded_zeros, splat, store

PATCH = filter_bank.SIDE
POOL = 4  # the side of a pool, in places of a patch
POOLS = (resizing.SIDE - PATCH + 1) // POOL  # along each side
SQUARES = POOLS - 1  # likewise
FILTERS_AT_ONCE = 32  # every bank's width is a multiple of this
THRESHOLD = 1.1
SECOND_THRESHOLD = 0.5  # relative to the root mean square of what a square holds
BANK_LEVELS = 256  # whole numbers make the sums exact
VARIANCE_FLOOR = filter_bank.CONTRAST_FLOOR * resizing.WHITE**2

_SIDE, _PLACES = resizing.SIDE, POOLS * POOL
_ROWS_AT_ONCE = 4
_POOL_ROWS = -(-(POOLS**2) // _ROWS_AT_ONCE) * _ROWS_AT_ONCE


class Bank(NamedTuple):
    """Filter `f` responds at `start` with `sum(values[start + taps] * weights[:, f])`."""

    weights: np.ndarray  # (taps, filters), padded
    taps: np.ndarray
    starts: np.ndarray  # a multiple of four of them

    @classmethod
    def first(cls, weights: np.ndarray) -> "Bank":
        """Over (channels, side, side) pixels, pool by pool."""
        taps = np.arange(len(weights) // PATCH**2 * _SIDE**2).reshape(-1, _SIDE, _SIDE)
        places = taps[0, :_PLACES, :_PLACES].reshape(POOLS, POOL, POOLS, POOL).swapaxes(1, 2)
        return cls(weights, _indices(taps[:, :PATCH, :PATCH]), _indices(places))

    @classmethod
    def mixing(cls, weights: np.ndarray) -> "Bank":
        """Over (pools, inputs) values, one pool at a time."""
        return cls(
            weights,
            _indices(np.arange(len(weights))),
            _indices(np.arange(_POOL_ROWS) * len(weights)),
        )

    @classmethod
    def second(cls, weights: np.ndarray) -> "Bank":
        """Over (pools, pools, mixes) values."""
        places = np.arange(POOLS**2 * len(weights) // 4).reshape(POOLS, POOLS, -1)
        return cls(weights, _indices(places[:2, :2]), _indices(places[:SQUARES, :SQUARES, 0]))


class Layers(NamedTuple):
    first: Bank  # the filters, and then their mirror images
    mixing: Bank
    second: Bank
    first_windows: np.ndarray  # (windows, pools)
    second_windows: np.ndarray  # (windows, squares)


class Workspace(NamedTuple):
    sums: np.ndarray  # (2, side * side) of pixels and of their squares, over ever more of a patch
    gains: np.ndarray  # (side * side,) of the patch at each place, or 0 where it is blank
    responses: np.ndarray  # (places in a pool, filters and their mirror images)
    pooled: np.ndarray  # (views, pools, both signs of each filter)
    mixes: np.ndarray  # (pools, mixes)
    squares: np.ndarray  # (squares, second filters)
    every_pool: np.ndarray

    @classmethod
    def for_layers(cls, layers: Layers) -> "Workspace":
        n_first, n_mixes, n_second = (bank.weights.shape[1] for bank in layers[:3])
        return cls(
            padded_zeros(2, _SIDE**2),
            padded_zeros(_SIDE**2),
            padded_zeros(POOL**2, n_first),
            padded_zeros(2, _POOL_ROWS, n_first),
            padded_zeros(_POOL_ROWS, n_mixes),
            padded_zeros(SQUARES**2, n_second),
            _indices(np.arange(POOLS**2)),
        )


def _indices(array: np.ndarray) -> np.ndarray:
    return array.astype(np.uint64).ravel()


@lean_kernel
def respond(
    images: np.ndarray, layers: Layers, work: Workspace, first: np.ndarray, second: np.ndarray
) -> None:
    """Fill each layer's (images, views, windows, filters). The second view is the mirror image."""
    for row in range(len(images)):
        _contrast_gains(images[row], work)
        _first_layer(images[row], layers.first, work)
        for view in range(2):
            _average(work.pooled[view], layers.first_windows, work, first[row, view])
            _second_layer(work.pooled[view], layers, work)
            _average(work.squares, layers.second_windows, work, second[row, view])


@inlined
def _contrast_gains(pixels: np.ndarray, work: Workspace) -> None:
    """One over each patch's standard deviation, in the units of the bank."""
    sums, squares, n_taps = work.sums[0], work.sums[1], pixels.size // _SIDE**2 * PATCH**2
    clear(sums)
    clear(squares)
    for at in range(n_registers(pixels)):
        place, values = at % n_registers(sums), load(pixels, at)
        store(sums, place, load(sums, place) + values)
        store(squares, place, load(squares, place) + values * values)
    for array in sums, squares:
        _add_ahead(array, work.gains, 1)
        _add_ahead(work.gains, array, _SIDE)
    for place in range(_SIDE**2):
        variance = (squares[place] * n_taps - np.float64(sums[place]) ** 2) / n_taps**2
        gain = np.float32(1 / BANK_LEVELS) / np.sqrt(np.float32(variance + VARIANCE_FLOOR))
        work.gains[place] = gain if variance > 0 else 0


@inlined
def _add_ahead(values: np.ndarray, sums: np.ndarray, stride: int) -> None:
    for place in range(_SIDE**2 - (PATCH - 1) * stride):
        ahead = np.float32(0)
        for step in range(PATCH):
            ahead += values[np.uint64(place + step * stride)]
        sums[place] = ahead


@inlined
def _first_layer(pixels: np.ndarray, bank: Bank, work: Workspace) -> None:
    """A filter's mirror image responds to the image as the filter does to the mirror image."""
    both = n_registers(work.responses)
    half = both // 2
    for pool in range(POOLS**2):
        starts = bank.starts[pool * POOL**2 : (pool + 1) * POOL**2]
        contrast = np.float32(0)
        for start in starts:
            contrast += work.gains[start]
        if contrast:
            _convolve(pixels, bank, starts, work.responses)

        mirrored = _POOL_ROWS + pool + POOLS - 1 - 2 * (pool % POOLS)
        for at in range(both):
            above = below = splat(0)
            for place in range(POOL**2 if contrast else 0):
                response = load(work.responses, place * both + at) * work.gains[starts[place]]
                above = above + max(response - THRESHOLD, 0)
                below = below - min(response + THRESHOLD, 0)
            first = pool * both + at if at < half else mirrored * both + at - half
            store(work.pooled, first, above * POOL**-2.0)
            store(work.pooled, first + half, below * POOL**-2.0)


@inlined
def _second_layer(pooled: np.ndarray, layers: Layers, work: Workspace) -> None:
    roots, mixes, bank = pooled.reshape(-1), work.mixes.reshape(-1), layers.second
    for at in range(len(roots)):
        roots[at] = np.sqrt(roots[at])
    _convolve(roots, layers.mixing, layers.mixing.starts, work.mixes)
    _convolve(mixes, bank, bank.starts, work.squares)

    depth, width = n_registers(work.mixes), n_registers(work.squares)
    for square in range(SQUARES**2):
        pool, power = square + square // SQUARES, splat(0)
        for at in range(pool * depth, (pool + 2) * depth):
            upper, lower = load(mixes, at), load(mixes, at + POOLS * depth)
            power = power + upper * upper + lower * lower
        threshold = SECOND_THRESHOLD * np.sqrt(total(power) / len(bank.taps))
        for at in range(square * width, (square + 1) * width):
            store(work.squares, at, max(load(work.squares, at) - threshold, 0))


@inlined
def _average(maps: np.ndarray, windows: np.ndarray, work: Workspace, out: np.ndarray) -> None:
    for window in range(len(windows)):
        clear(out[window])
        add_rows(maps, work.every_pool, windows[window], windows.shape[1], out[window])


@lean_kernel
def _convolve(values: np.ndarray, bank: Bank, starts: np.ndarray, out: np.ndarray) -> None:
    """(starts, filters) responses. Eight registers of sums keep the multipliers busy."""
    width = n_registers(bank.weights)
    for at in range(0, width, 2):
        for row in range(0, len(starts), _ROWS_AT_ONCE):
            p, q, r, s = starts[row], starts[row + 1], starts[row + 2], starts[row + 3]
            p0 = p1 = q0 = q1 = r0 = r1 = s0 = s1 = splat(0)
            for i, tap in enumerate(bank.taps):
                w0, w1 = load(bank.weights, i * width + at), load(bank.weights, i * width + at + 1)
                p0, p1 = p0 + w0 * values[p + tap], p1 + w1 * values[p + tap]
                q0, q1 = q0 + w0 * values[q + tap], q1 + w1 * values[q + tap]
                r0, r1 = r0 + w0 * values[r + tap], r1 + w1 * values[r + tap]
                s0, s1 = s0 + w0 * values[s + tap], s1 + w1 * values[s + tap]
            for i, sums in enumerate((p0, p1, q0, q1, r0, r1, s0, s1)):
                store(out, (row + i // 2) * width + at + i % 2, sums)
