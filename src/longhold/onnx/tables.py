"""The expansions for tables, step for step. Each gives a code's cells and its dense terms."""

import numpy as np

from longhold.codes import GRAIN
from longhold.expansions import Projection, Tiles
from longhold.expansions import coordinates as axes
from longhold.expansions import projection as projecting
from longhold.expansions.scales import N_KNOTS, Scales
from longhold.onnx.tensors import Tensor, concatenate


def encode_tiles(tiles: Tiles, rows: Tensor) -> tuple[Tensor, Tensor]:
    scales, is_missing = tiles.scales, rows.op("IsNaN", dtype=bool)
    values = rows.unless(is_missing, scales.centre)
    levels, near, far = _place_varying(values, scales)
    if (is_constant := scales.spread == 0).any():
        distance = _log_distance(values, scales.centre)
        near, far = (
            near.unless(is_constant, distance.clip(-1, 1)),
            far.unless(is_constant, distance),
        )
        levels = [
            level.unless(is_constant, near / 3 + distance * gain)
            for level, (_, gain) in zip(levels, axes.REACHES, strict=True)
        ]
    blank = np.full((1, len(scales.centre)), np.nan)
    if_missing, _ = tiles.place(blank)
    levels = [
        it.unless(is_missing, far_off.T) for it, far_off in zip(levels, if_missing, strict=True)
    ]
    terms = _terms(near.unless(is_missing, 0), far.unless(is_missing, 0), int(tiles.term_starts[1]))
    return _find_cells(concatenate(levels, axis=1), tiles), terms


def encode_projection(projection: Projection, rows: Tensor) -> tuple[None, Tensor]:
    standard = ((rows - projection.centre) / projection.spread).unless(
        rows.op("IsNaN", dtype=bool), 0
    )
    levels = (_soften(standard, 2) * projecting.LEVELS_PER_SPREAD).op("Round")
    levels = levels.clip(-projecting.MAX_LEVEL, projecting.MAX_LEVEL)
    deviation = (levels * levels).reduce("Sum", 1, keepdims=True).op("Sqrt")
    sums = levels.astype(np.float32) @ projection.directions
    margins = (sums - (deviation * projecting.THRESHOLD).astype(np.float32)).at_least(0)
    terms = margins.unless(np.arange(projection.width) < projection.n_linear, sums)
    return None, (terms * (projection.gains * GRAIN)).op("Round") / GRAIN


def _place_varying(values: Tensor, scales: Scales) -> tuple[list[Tensor], Tensor, Tensor]:
    spread = np.where(scales.spread > 0, scales.spread, 1)
    inside = values.clip(scales.knots[:, 0], scales.knots[:, -1])
    rank, beyond = (
        _interpolate(inside, scales),
        (values - inside) / spread / axes.SPREADS_PER_RANGE,
    )
    levels = []
    for extent, gain in axes.REACHES:
        linear = beyond.clip(-extent, extent)
        levels.append(rank + linear + _soften(beyond - linear, gain) if gain else rank + linear)
    near = _soften((values - scales.centre) / spread, 2)
    return levels, near, _soften(beyond - beyond.clip(-1, 1), 4) / 4


def _interpolate(x: Tensor, scales: Scales) -> Tensor:
    rises, runs = (np.diff(it, append=it[:, -1:]) for it in (scales.ranks, scales.knots))
    slopes = np.divide(rises, runs, out=np.zeros_like(rises), where=runs > 0)
    knots, ranks, slope = (x.like(it.ravel()) for it in (scales.knots, scales.ranks, slopes))
    below, step = x.graph.constant(N_KNOTS * np.arange(len(slopes)), np.int64), N_KNOTS // 2
    while step:
        below += (knots.take(below + step) <= x).astype(np.int64) * step
        step //= 2
    return ranks.take(below) + (x - knots.take(below)) * slope.take(below)


def _log_distance(values: Tensor, constant: np.ndarray) -> Tensor:
    step = axes.FINEST_STEP
    from_zero = _soften(values, step) - _soften(values.like(constant), step)
    return (_soften(values - constant, step) + from_zero) / (2 * step)


def _soften(x: Tensor, knee: float) -> Tensor:
    size = (x.op("Abs") / knee).op("Min", 1e100)
    return x.op("Sign") * (size + (size * size + 1).op("Sqrt")).op("Log") * knee


def _terms(near: Tensor, far: Tensor, n_terms: int) -> Tensor:
    ramp = _to_grain(near.clip(-axes.RAMP_LIMIT, axes.RAMP_LIMIT) * axes.RAMP_GAIN)
    tail = _to_grain((far * axes.TAIL_GAIN).clip(-axes.TAIL_LIMIT, axes.TAIL_LIMIT))
    if n_terms == 1:
        return ramp + tail
    sides = [each.op(side, 0).reshape(0, 0, 1) for each in (ramp, tail) for side in ("Max", "Min")]
    return concatenate(sides, axis=2).reshape(0, -1)


def _to_grain(x: Tensor) -> Tensor:
    return (x * GRAIN).op("Round") / GRAIN


def _find_cells(coordinates: Tensor, tiles: Tiles) -> Tensor:
    """`coordinates` is (rows, reaches * columns)."""
    cuts, (n_blocks, n_cuts) = tiles.cuts, tiles.cuts.phases.shape
    places = cuts.reach[:, None, None] * len(tiles.scales.centre) + cuts.columns
    u, v = (coordinates.take(places[..., j], axis=1) * cuts.slopes[..., j] for j in (0, 1))
    band = (u + v + cuts.phases).op("Floor")
    sides = band - (band / 2).op("Floor") * 2
    cells = (sides * 2 ** np.arange(n_cuts)[::-1]).reduce("Sum", 2)
    return cells.astype(np.int64) + (np.arange(n_blocks) << n_cuts)
