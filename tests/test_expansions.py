"""Each expansion's kernels against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from longhold.codes import GRAIN
from longhold.expansions import Filters, Projection, Tiles, filter_bank, resizing
from longhold.expansions.coordinates import REACHES, cycles_of
from longhold.expansions.filters import GAINS, GRIDS, windows
from longhold.expansions.scales import Scales


def tiles_for(sample, rng, categories=()):
    columns = np.arange(sample.shape[1])
    return Tiles.calibrated(
        sample,
        np.ones(len(sample)),
        is_category=np.isin(columns, categories),
        is_date=columns < 0,
        size=2048,
        rng=rng,
    )


def test_coordinates_are_ranks_that_continue_past_the_range(rng):
    tiles = tiles_for(rng.normal(size=(500, 2)), rng)
    scales, rows = tiles.scales, rng.normal(size=(300, 2)) * 10 ** rng.uniform(-1, 5, (300, 1))
    coordinates, terms = tiles.place(rows)

    for j, x in enumerate(rows.T):
        rank = np.interp(x, scales.knots[j], scales.ranks[j])
        beyond = (x - np.clip(x, *scales.knots[j, [0, -1]])) / (4 * scales.spread[j])
        for level, (extent, gain) in enumerate(REACHES):
            linear = np.clip(beyond, -extent, extent)
            tail = gain * np.arcsinh((beyond - linear) / gain) if gain else 0
            assert_allclose(coordinates[level, j], rank + linear + tail, atol=1e-9)
        ramp = 4 * np.clip(2 * np.arcsinh((x - scales.centre[j]) / scales.spread[j] / 2), -4, 4)
        expected = np.c_[np.maximum(ramp, 0), np.minimum(ramp, 0)]
        assert_allclose(terms[:, 4 * j : 4 * j + 2], expected, atol=0.5 / GRAIN)


def test_cells_are_the_parities_of_the_cuts(rng):
    rows = rng.normal(size=(5000, 7))
    rows[:, 3], rows[::9, 0] = rng.integers(5, size=5000), np.nan
    tiles = tiles_for(rows[:300], rng, categories=[3])
    cuts = tiles.cuts
    coordinates, terms = tiles.place(rows)
    chosen = coordinates[cuts.reach[:, None, None], cuts.columns]
    heights = np.einsum("bck,bckr->rbc", cuts.slopes, chosen) + cuts.phases
    expected = np.floor(heights) % 2 @ 2 ** np.arange(5)[::-1] + 32 * np.arange(64)

    code = tiles.encode(rows)
    assert_array_equal(code.cells, expected)
    assert_array_equal(code.dense, terms)
    assert_array_equal([tiles.encode(row[None]).cells[0] for row in rows[:500]], expected[:500])


def test_a_sentinel_does_not_move_the_scales(rng):
    values = rng.normal(50, 2, (1000, 1))
    values[:600] = -9999
    scales = Scales.measure(values, np.ones(1000))
    assert scales.centre[0] == pytest.approx(50, abs=0.3)
    assert scales.spread[0] == pytest.approx(2, abs=0.3)
    assert scales.knots.min() > 40


def test_cycles_of_a_date():
    sunday = np.array([["2026-02-01T18:30"]], "datetime64[s]").astype(float)
    assert_allclose(cycles_of(sunday), [[18.5, 6, 31]], atol=1)
    assert cycles_of(sunday)[0, :2].tolist() == [18.5, 6]


@pytest.mark.parametrize("n_channels", [1, 3])
def test_filters_match_a_plain_convolution(rng, n_channels):
    filters = Filters.draw(3, size=1_300, rng=rng)
    images = rng.integers(0, 256, (3, 32, 32, n_channels), np.uint8)
    images[:, :14, :20], images[:, 0, -1], images[:, -1, -1] = 90, 0, 255  # some of it is blank

    def both_layers(pixels):
        patches = sliding_window_view(pixels, (5, 5), axis=(1, 2)).reshape(3, 28, 28, 75)
        variance = patches.var(axis=3, keepdims=True) + filter_bank.CONTRAST_FLOOR * 255**2
        responses = patches @ filters.bank.reshape(75, -1) / 256 / np.sqrt(variance)
        passed = np.maximum(np.concatenate([responses, -responses], axis=3) - 1.1, 0)
        pooled = passed.reshape(3, 7, 4, 7, 4, -1).mean(axis=(2, 4))
        squares = sliding_window_view(np.sqrt(pooled) @ filters.mixing, (2, 2), axis=(1, 2))
        squares = np.moveaxis(squares, 3, -1).reshape(3, 36, -1)
        threshold = 0.5 * np.sqrt(np.square(squares).mean(axis=2, keepdims=True))
        return (
            np.sqrt(windows(7, GRIDS[0]) @ pooled.reshape(3, 49, -1)).reshape(
                3, -1, filters.bank.shape[2]
            ),
            windows(6, GRIDS[1]) @ np.maximum(squares @ filters.second_bank - threshold, 0),
        )

    pixels = np.broadcast_to(images, (3, 32, 32, 3)).astype(float)
    layers = zip(
        both_layers(pixels), both_layers(pixels[:, :, ::-1]), filters.n_kept, GAINS, strict=True
    )
    expected = [
        gain * terms.reshape(3, -1)
        for own, mirrored, (n_sums, n_differences), gain in layers
        for terms in ((own + mirrored)[..., :n_sums], (own - mirrored)[..., :n_differences])
    ]
    assert min(np.abs(part).mean() for part in expected) > 0.05
    assert_allclose(filters.encode(images).dense[:, :-6], np.hstack(expected), atol=0.51 / GRAIN)


@pytest.mark.parametrize("shape", [(8, 8), (28, 28), (100, 57)])
def test_resizing_matches_pillow(rng, shape):
    image = rng.random(shape, np.float32)
    expected = np.asarray(Image.fromarray(image).resize((32, 32), Image.Resampling.BILINEAR))
    expected = 255 * (expected - expected.min()) / np.ptp(expected)
    assert_allclose(resizing.standardise(image[None, :, :, None])[0][0, 0], expected, atol=0.51)


def test_an_images_code_is_the_same_in_any_usual_range(rng):
    filters = Filters.draw(3, size=360, rng=rng)
    images = rng.integers(0, 256, (4, 20, 24, 3), np.uint8)
    expected = filters.encode(images).dense
    assert_array_equal(filters.encode(images / 255).dense, expected)
    assert_array_equal(filters.encode(images.astype(np.uint16) * 257).dense, expected)


@pytest.mark.parametrize("size", [512, 2048])
def test_projection_is_linear_terms_then_the_largest_responses_by_their_margin(rng, size):
    rows = rng.normal(5, 3, (600, 300))
    projection = Projection.calibrated(rows, np.ones(600), size=size, rng=rng)
    standard = 2 * np.arcsinh((rows - projection.centre) / projection.spread / 2)
    responses = standard @ projection.directions / np.sqrt(300)
    margins = responses - 0.7 * np.sqrt(np.mean(standard**2, axis=1, keepdims=True))
    n_linear, linear = (300, standard) if size == 2048 else (128, responses[:, :128])

    dense = projection.encode(rows).dense
    assert_allclose(dense[:, :n_linear], np.sqrt(size / 2 / n_linear) * linear, atol=0.12)
    assert_allclose(dense[:, n_linear:], 2 * np.maximum(margins[:, n_linear:], 0), atol=0.12)
    assert 0.2 < np.mean(dense[:, n_linear:] > 0) < 0.3


@pytest.mark.parametrize("n_sources", [1, 12, 60])
def test_copies_of_a_column_count_as_one_independent_column(rng, n_sources):
    sample = np.tile(rng.normal(size=(300, n_sources)), 60 // n_sources) * rng.lognormal(0, 9, 60)
    assert Scales.measure(sample, np.ones(300)).n_independent(sample) == pytest.approx(
        n_sources, 0.1
    )
