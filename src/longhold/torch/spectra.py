"""Large covariance matrices, kept as their leading directions above a flat floor."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

OVERSAMPLING = 4  # columns of a sketch for each direction that is kept
NOISE = 1e-7  # eigenvalues below this share of the largest are rounding errors of float32


class Spectrum(NamedTuple):
    """One matrix for each group of a layer's inputs: `floor * I + factor' factor`."""

    factor: Tensor  # (groups, rank, width)
    floor: float

    @classmethod
    def from_sketch(cls, sketch: Tensor, trace: float, rank: int) -> "Spectrum":
        """The Nyström estimate of matrices `A` from `sketched(A)` and their mean trace.

        It is exact where the sketch is as wide as the matrix.
        """
        values, vectors = torch.linalg.eigh(sketched(sketch.mT, rank))
        is_signal = values > NOISE * values[:, -1:]
        factor = (sketch @ (vectors * torch.where(is_signal, values.rsqrt(), 0)[:, None])).mT
        missed = max(trace - _mean_trace(factor), 0) / factor.shape[2]
        return cls(factor, missed).truncated(rank)

    def truncated(self, rank: int) -> "Spectrum":
        """Orthogonal leading directions. The floor takes up the others, so the trace is kept."""
        _, vectors = torch.linalg.eigh(self.factor @ self.factor.mT)
        factor = vectors[:, :, -rank:].mT @ self.factor
        n_others = factor.shape[2] - factor.shape[1]
        if n_others <= 0:
            return Spectrum(factor, self.floor)
        rise = max(_mean_trace(self.factor) - _mean_trace(factor), 0) / n_others
        values = factor.square().sum(2, keepdim=True)
        shrinkage = torch.where(values > rise, 1 - rise / values, 0).sqrt()
        return Spectrum(factor * shrinkage, self.floor + rise)

    def plus(self, other: "Spectrum", rank: int) -> "Spectrum":
        stacked = torch.cat([self.factor.to(other.factor), other.factor], 1)
        return Spectrum(stacked, self.floor + other.floor).truncated(min(rank, stacked.shape[2]))


def sketched(matrices: Tensor, rank: int) -> Tensor:
    """Wide matrices times a fixed random one, so that memory is linear in their width."""
    width, n_columns = matrices.shape[-1], OVERSAMPLING * rank
    if width <= n_columns:
        return matrices
    return matrices @ _random_signs(width, n_columns, matrices.device).to(matrices.dtype)


@lru_cache(maxsize=16)
def _random_signs(n_rows: int, n_columns: int, device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    bits = torch.randint(
        2, (n_rows, n_columns), generator=generator, dtype=torch.int8, device="cpu"
    )
    return (2 * bits - 1).to(device)


def _mean_trace(factor: Tensor) -> float:
    return float(factor.square().sum()) / len(factor)
