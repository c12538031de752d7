"""Continual learning for PyTorch models."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "longhold.torch needs PyTorch: pip install 'longhold[torch]'", name="torch"
    ) from None

from longhold.torch.expansion import FixedExpansion
from longhold.torch.optimizer import KalmanOptimizer

__all__ = ["FixedExpansion", "KalmanOptimizer"]
