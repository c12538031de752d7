"""Ensembles of networks: a member, a way to diversify and a way to combine (Coop, 2013)."""

from longhold.ensembles.combiners import CodingEfficiency, EstimatedError, Generalised, Mean, Vote
from longhold.ensembles.consolidation import Consolidation
from longhold.ensembles.estimators import (
    COMBINERS,
    DIVERSITIES,
    MEMBERS,
    EnsembleClassifier,
    EnsembleRegressor,
)
from longhold.ensembles.penalties import JensenShannon, NegativeCorrelation
from longhold.ensembles.sampling import (
    Bagging,
    Boosting,
    EfficiencyExtremes,
    KFold,
    RandomWeights,
    Rotation,
)

__all__ = [
    "COMBINERS",
    "DIVERSITIES",
    "MEMBERS",
    "Bagging",
    "Boosting",
    "CodingEfficiency",
    "Consolidation",
    "EfficiencyExtremes",
    "EnsembleClassifier",
    "EnsembleRegressor",
    "EstimatedError",
    "Generalised",
    "JensenShannon",
    "KFold",
    "Mean",
    "NegativeCorrelation",
    "RandomWeights",
    "Rotation",
    "Vote",
]
