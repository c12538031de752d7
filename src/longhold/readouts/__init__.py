"""Readouts: linear maps from a code to outputs, learned by Kalman updates.

Both kinds have the same methods. Targets are (rows, outputs) and weights are (rows,). A
prediction's variance is `noise() * (1 + leverage(code))`.
"""

from longhold.readouts.adaptive import AdaptiveReadout
from longhold.readouts.exact import ExactReadout

Readout = ExactReadout | AdaptiveReadout

__all__ = ["AdaptiveReadout", "ExactReadout", "Readout"]
