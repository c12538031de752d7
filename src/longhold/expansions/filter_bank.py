"""A bank of image filters, made without seeing any real image.

Overlapping shapes of many sizes (the "dead leaves" model) have the edges, corners and bars of
photographs. Whitening such patches and clustering them, as Coates, Lee and Ng (2011) did with real
ones, gives filters that are about as good and that belong to no data set.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE = 5
CONTRAST_FLOOR = 0.005  # added to a patch's variance, for pixels from 0 to 1

_N_PATCHES = 3_000
_N_LEAVES = 10
_SUPERSAMPLING = 3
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
    margin = 1
    grid = (
        np.arange((SIDE + 2 * margin) * _SUPERSAMPLING, dtype=np.float32) + 0.5
    ) / _SUPERSAMPLING
    grid -= grid.mean()
    top_leaf = np.zeros((count, len(grid), len(grid)), np.int8)
    for leaf in range(1, _N_LEAVES + 1):
        size, slimness, turn = rng.random((3, count, 1, 1), np.float32)
        radius, aspect, angle = 16**size, 6**slimness, np.pi * turn
        offset = rng.standard_normal((2, count, 1, 1), np.float32) * (0.7 * radius + SIDE / 3)
        y, x = (grid[:, None] - offset[0]) / radius, (grid - offset[1]) / radius
        along = y * np.cos(angle) + x * np.sin(angle)
        across = aspect * x * np.cos(angle) - aspect * y * np.sin(angle)
        top_leaf[along**2 + across**2 < 1] = leaf

    shape = (count, _N_LEAVES + 1)
    colours = rng.normal(size=(*shape, 1)) + _SATURATION * rng.normal(size=(*shape, n_channels))
    scenes = (0.2 * colours).astype(np.float32)[np.arange(count)[:, None, None], top_leaf]
    centres = (margin + np.arange(SIDE)) * _SUPERSAMPLING + _SUPERSAMPLING // 2
    lens = gaussian_filter(np.eye(len(grid)), (0, 0.4 * _SUPERSAMPLING))[centres]
    patches = np.einsum("yi,xj,nijc->nyxc", lens, lens, scenes, optimize=True).reshape(count, -1)
    return patches + rng.normal(scale=0.01, size=patches.shape)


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
