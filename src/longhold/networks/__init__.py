"""The trained networks of Coop (2013), and the remedies for forgetting that they compare with."""

from longhold.errors import DivergenceError
from longhold.expansions.feature_sign import FeatureSign, feature_sign, learn_dictionary
from longhold.expansions.trigger import Trigger
from longhold.networks.feedforward import FELClassifier, FELRegressor, MLPClassifier, MLPRegressor
from longhold.networks.recurrent import (
    ElmanClassifier,
    ElmanRegressor,
    RecurrentFELClassifier,
    RecurrentFELRegressor,
)
from longhold.networks.remedies import (
    REMEDIES,
    ActivationSharpening,
    DualNetworks,
    DualWeights,
    Pseudorehearsal,
    RehearsalBuffer,
    SweepRehearsal,
    TargetVariationTrace,
)

__all__ = [
    "REMEDIES",
    "ActivationSharpening",
    "DivergenceError",
    "DualNetworks",
    "DualWeights",
    "ElmanClassifier",
    "ElmanRegressor",
    "FELClassifier",
    "FELRegressor",
    "FeatureSign",
    "MLPClassifier",
    "MLPRegressor",
    "Pseudorehearsal",
    "RecurrentFELClassifier",
    "RecurrentFELRegressor",
    "RehearsalBuffer",
    "SweepRehearsal",
    "TargetVariationTrace",
    "Trigger",
    "feature_sign",
    "learn_dictionary",
]
