"""The older remedies for forgetting (Coop, 2013, §2.6 and §3.5).

Three change how a row updates the weights. The other four only add rows.
"""

from longhold.networks.remedies.base import Remedied, Remedy
from longhold.networks.remedies.dual_weights import DualWeights
from longhold.networks.remedies.pseudopatterns import DualNetworks, Pseudorehearsal
from longhold.networks.remedies.rehearsal import RehearsalBuffer, SweepRehearsal
from longhold.networks.remedies.sharpening import ActivationSharpening
from longhold.networks.remedies.trace import TargetVariationTrace

REMEDIES: dict[str, Remedy] = {
    "rehearsal-buffer": RehearsalBuffer(),
    "sweep-rehearsal": SweepRehearsal(),
    "pseudorehearsal": Pseudorehearsal(),
    "dual-networks": DualNetworks(),
    "dual-weights": DualWeights(),
    "sharpening": ActivationSharpening(),
    "trace": TargetVariationTrace(),
}

__all__ = [
    "REMEDIES",
    "ActivationSharpening",
    "DualNetworks",
    "DualWeights",
    "Pseudorehearsal",
    "RehearsalBuffer",
    "Remedied",
    "Remedy",
    "SweepRehearsal",
    "TargetVariationTrace",
]
