"""The experiments of Li et al. (2019), and more of their kind. They need PyTorch."""

import longhold.torch  # noqa: F401  (first, since it says what to install)
