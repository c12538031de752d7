"""A bank of image filters, made without seeing any real image.

Overlapping shapes of many sizes (the "dead leaves" model) have the edges, corners and bars of
photographs. Whitening such patches and clustering them, as Coates, Lee and Ng (2011) did with real
ones, gives filters that are about as good and that belong to no data set.
"""

import numpy as np

SIDE = 5
CONTRAST_FLOOR = 0.005  # added to a patch's variance, for pixels from 0 to 1

_N_PATCHES = 3_000
_N_LEAVES = 10
_MARGIN = 1
_SUPERSAMPLING = 3
_BLUR = 0.4  # in pixels
_SATURATION = 0.6
_WHITENING_FLOOR = 0.1
_CLUSTERING_ROUNDS = 10


def draw_bank(n_filters: int, n_channels: int, rng: np.random.Generator) -> np.ndarray:
    """Return (SIDE, SIDE, channels, filters), whose responses to normalised patches are about 1."""
    patches = _draw_patches(max(_N_PATCHES, 4 * n_filters), n_channels, rng)
    patches -= patches.mean(axis=1, keepdims=True)
    patches /= np.sqrt(patches.var(axis=1, keepdims=True) + CONTRAST_FLOOR)

    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(variances + _WHITENING_FLOOR) @ axes.T
    bank = whitening @ _cluster(patches @ whitening, n_filters).T
    bank -= bank.mean(axis=0)
    return (bank / (patches @ bank).std()).reshape(SIDE, SIDE, n_channels, n_filters)


def _draw_patches(count: int, n_channels: int, rng: np.random.Generator) -> np.ndarray:
    """Paint random ellipses over one another, then blur and sample them as a camera would."""
    grid = (np.arange((SIDE + 2 * _MARGIN) * _SUPERSAMPLING) + 0.5) / _SUPERSAMPLING
    grid -= grid.mean()
    y, x = np.meshgrid(grid, grid, indexing="ij")
    points = np.stack([y.ravel(), x.ravel(), np.ones(y.size)])
    products = (points[:, None] * points).reshape(9, -1)
    top_leaf = np.zeros((count, y.size), np.uint8)
    for leaf in range(1, _N_LEAVES + 1):
        is_inside = _draw_ellipses(count, rng).reshape(count, 9) @ products < 1
        np.maximum(top_leaf, is_inside * np.uint8(leaf), out=top_leaf)

    shape = (count, _N_LEAVES + 1)
    colours = rng.normal(size=(*shape, 1)) + _SATURATION * rng.normal(size=(*shape, n_channels))
    places = top_leaf + shape[1] * np.arange(count)[:, None]
    lens = np.exp(-(((np.arange(SIDE)[:, None] - SIDE // 2 - grid) / _BLUR) ** 2) / 2)
    lens /= lens.sum(axis=1, keepdims=True)
    planes = [
        0.2 * colour.ravel()[places] @ np.kron(lens, lens).T
        for colour in colours.transpose(2, 0, 1)
    ]
    patches = np.stack(planes, axis=-1).reshape(count, -1)
    return patches + rng.normal(scale=0.01, size=patches.shape)


def _draw_ellipses(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 3, 3) forms `Q`. A point `p = (y, x, 1)` is inside where `p @ Q @ p < 1`."""
    size, slimness, turn = rng.random((3, count), np.float32).astype(np.float64)
    radius, aspect, angle = 16**size, 6**slimness, np.pi * turn
    centre = rng.standard_normal((2, count), np.float32) * (0.7 * radius + SIDE / 3)
    cos, sin = np.cos(angle) / radius, np.sin(angle) / radius
    axes = np.array([[cos, sin], [-aspect * sin, aspect * cos]])
    to_circle = np.concatenate([axes, -(axes * centre).sum(axis=1, keepdims=True)], axis=1)
    return np.einsum("ain,ajn->nij", to_circle, to_circle)


def _cluster(points: np.ndarray, count: int) -> np.ndarray:
    """Spherical k-means in which a direction and its opposite are one."""
    lengths = np.linalg.norm(points, axis=1)
    directions = points[lengths >= np.median(lengths)][:count]
    for _ in range(_CLUSTERING_ROUNDS):
        directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        responses = points @ directions.T
        is_best = np.arange(count) == np.abs(responses).argmax(axis=1, keepdims=True)
        directions = directions + (responses * is_best).T @ points
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)
