"""Readouts: linear maps from a code to outputs, learned by Kalman updates."""

from longhold.readouts.adaptive import AdaptiveReadout
from longhold.readouts.exact import ExactReadout

Readout = ExactReadout | AdaptiveReadout

__all__ = ["AdaptiveReadout", "ExactReadout", "Readout"]
