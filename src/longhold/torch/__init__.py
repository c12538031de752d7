"""Continual learning for PyTorch models."""

from longhold.extras import needs_extra

with needs_extra("torch"):
    import torch  # noqa: F401

from longhold.torch.expansion import FixedExpansion
from longhold.torch.optimizer import KalmanOptimizer

__all__ = ["FixedExpansion", "KalmanOptimizer"]
