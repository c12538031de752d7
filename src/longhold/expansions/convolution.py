"""The two layers of fixed filters, for one image and for its mirror image.

The first layer's responses are divided by the local contrast, thresholded on both signs, and
averaged over pools. The second layer reads their square roots in squares of 2 by 2 pools.

A filter is the sum of an even part and an odd one, and its mirror image is their difference. Each
part reads pixels that were first folded about the patch's middle, so the two cost as much as one.
"""

from typing import NamedTuple

import numpy as np

from longhold.compiling import inlined, lean_kernel
from longhold.expansions import filter_bank, resizing
from longhold.lanes import total
from longhold.vectors import add_rows, clear, load, n_registers, padded, padded_zeros, splat, store

PATCH = filter_bank.SIDE
POOL = 4  # the side of a pool, in places of a patch
POOLS = (resizing.SIDE - PATCH + 1) // POOL  # along each side
SQUARES = POOLS - 1  # likewise
THRESHOLD = 1.1
SECOND_THRESHOLD = 0.5  # relative to the root mean square of what a square holds
BANK_LEVELS = 256  # whole numbers make the sums exact
VARIANCE_FLOOR = filter_bank.CONTRAST_FLOOR * resizing.WHITE**2

_SIDE, _PLACES = resizing.SIDE, POOLS * POOL
_MIDDLE = PATCH // 2
_ROWS_AT_ONCE = 4
_POOL_ROWS = -(-(POOLS**2) // _ROWS_AT_ONCE) * _ROWS_AT_ONCE

Corner = tuple[int, int]  # a row and a register


class Bank(NamedTuple):
    """Filter `f` responds at `start` with `sum(values[start + taps] * weights[:, f])`."""

    weights: np.ndarray  # (taps, filters), in whole registers
    taps: np.ndarray
    starts: np.ndarray  # a multiple of four of them

    @classmethod
    def of(cls, weights: np.ndarray, taps: np.ndarray, starts: np.ndarray) -> "Bank":
        return cls(padded(weights.reshape(taps.size, -1)), _indices(taps), _indices(starts))


class Layers(NamedTuple):
    even: Bank  # over (channels, PATCH, side, side) folded pixels, pool by pool
    odd: Bank
    mixing: Bank  # over (pools, inputs) values, one pool at a time
    second: Bank  # over (pools, pools, mixes) values
    first_windows: np.ndarray  # (windows, pools)
    second_windows: np.ndarray  # (windows, squares)

    @classmethod
    def of(
        cls, first: np.ndarray, mixing: np.ndarray, second: np.ndarray, *windows: np.ndarray
    ) -> "Layers":
        """`first` is (channels, PATCH, PATCH, filters)."""
        folds = np.arange(len(first) * PATCH * _SIDE**2).reshape(-1, PATCH, _SIDE, _SIDE)
        taps = folds[:, :, :PATCH, 0].swapaxes(1, 2)
        places = folds[0, 0, :_PLACES, :_PLACES].reshape(POOLS, POOL, POOLS, POOL).swapaxes(1, 2)
        even, odd = ((first + sign * first[:, :, ::-1]) / 2 for sign in (1, -1))
        mixes = np.arange(POOLS**2 * mixing.shape[1]).reshape(POOLS, POOLS, -1)
        return cls(
            Bank.of(even[:, :, : _MIDDLE + 1], taps[:, :, : _MIDDLE + 1], places),
            Bank.of(odd[:, :, _MIDDLE + 1 :], taps[:, :, _MIDDLE + 1 :], places),
            Bank.of(mixing, np.arange(len(mixing)), np.arange(_POOL_ROWS) * len(mixing)),
            Bank.of(second, mixes[:2, :2], mixes[:SQUARES, :SQUARES, 0]),
            *windows,
        )


class Workspace(NamedTuple):
    sums: np.ndarray  # (2, side * side) of pixels and of their squares, over ever more of a patch
    gains: np.ndarray  # (side * side,) of the patch at each place, or 0 where it is blank
    folds: np.ndarray  # (channels * PATCH, side * side)
    responses: np.ndarray  # (even and odd, places in a pool, filters)
    pooled: np.ndarray  # (views, pools, both signs of each filter)
    mixes: np.ndarray  # (pools, mixes)
    squares: np.ndarray  # (squares, second filters)
    every_pool: np.ndarray

    @classmethod
    def for_layers(cls, layers: Layers) -> "Workspace":
        n_first, n_mixes, n_second = (bank.weights.shape[1] for bank in layers[1:4])
        return cls(
            padded_zeros(2, _SIDE**2),
            padded_zeros(_SIDE**2),
            padded_zeros((len(layers.even.taps) + len(layers.odd.taps)) // PATCH, _SIDE**2),
            padded_zeros(2, POOL**2, n_first),
            padded_zeros(2, _POOL_ROWS, len(layers.mixing.taps)),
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
        _fold(images[row], work.folds)
        _first_layer(layers, work)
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
def _fold(pixels: np.ndarray, folds: np.ndarray) -> None:
    """Each column of a patch, plus its opposite if left of the middle and minus it if right."""
    for fold in range(len(folds)):
        channel, column = fold // PATCH, fold % PATCH
        own, opposite = (
            pixels[channel * _SIDE**2 + column :],
            pixels[channel * _SIDE**2 + PATCH - 1 - column :],
        )
        sign = np.float32(np.sign(_MIDDLE - column))
        for place in range(_SIDE**2 - PATCH + 1):
            folds[fold, place] = own[place] + sign * opposite[place]


@inlined
def _first_layer(layers: Layers, work: Workspace) -> None:
    """A filter's mirror image responds to the image as the filter does to the mirror image."""
    folds, even, odd = work.folds.reshape(-1), work.responses[0], work.responses[1]
    width = n_registers(even)
    for pool in range(POOLS**2):
        starts = layers.even.starts[pool * POOL**2 : (pool + 1) * POOL**2]
        contrast = np.float32(0)
        for start in starts:
            contrast += work.gains[start]
        if contrast:
            _convolve(folds, layers.even, starts, even)
            _convolve(folds, layers.odd, starts, odd)

        mirrored = _POOL_ROWS + pool + POOLS - 1 - 2 * (pool % POOLS)
        for row, sign in (pool, np.float32(1)), (mirrored, np.float32(-1)):
            for at in range(width):
                above = below = splat(0)
                for place in range(POOL**2 if contrast else 0):
                    response = load(even, place * width + at) + load(odd, place * width + at) * sign
                    response = response * work.gains[starts[place]]
                    above = above + max(response - THRESHOLD, 0)
                    below = below - min(response + THRESHOLD, 0)
                store(work.pooled, 2 * row * width + at, above * POOL**-2.0)
                store(work.pooled, (2 * row + 1) * width + at, below * POOL**-2.0)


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
    """(starts, filters) responses. A pair of registers is quicker, as it shares its values."""
    width = n_registers(bank.weights)
    for at in range(0, width - 1, 2):
        for row in range(0, len(starts), 4):
            _eight_sums(values, bank, starts, out, (row, at), (row, at + 1))
    for row in range(0, len(starts) if width % 2 else 0, 8):
        _eight_sums(
            values, bank, starts, out, (row, width - 1), (min(row + 4, len(starts) - 4), width - 1)
        )


@inlined
def _eight_sums(
    values: np.ndarray, bank: Bank, starts: np.ndarray, out: np.ndarray, one: Corner, other: Corner
) -> None:
    """Four rows of one register from each corner. So many sums keep the multipliers busy."""
    width, (i, at), (j, other_at) = n_registers(bank.weights), one, other
    a, b, c, d = starts[i], starts[i + 1], starts[i + 2], starts[i + 3]
    e, f, g, h = starts[j], starts[j + 1], starts[j + 2], starts[j + 3]
    A = B = C = D = E = F = G = H = splat(0)
    for k, tap in enumerate(bank.taps):
        u, v = load(bank.weights, k * width + at), load(bank.weights, k * width + other_at)
        A, E = A + u * values[a + tap], E + v * values[e + tap]
        B, F = B + u * values[b + tap], F + v * values[f + tap]
        C, G = C + u * values[c + tap], G + v * values[g + tap]
        D, H = D + u * values[d + tap], H + v * values[h + tap]
    for k, (first, second) in enumerate(((A, E), (B, F), (C, G), (D, H))):
        store(out, (i + k) * width + at, first)
        store(out, (j + k) * width + other_at, second)
