"""The two kinds of score that a readout gives a class. Each has `weigh` and `probabilities`."""

from collections.abc import Callable
from typing import Any

import numpy as np

AsProbabilities = Callable[[np.ndarray, Any], np.ndarray]  # from scores and their code
