"""The default model, and the handling of columns, images and labels around it."""

from longhold.estimators.base import Estimator
from longhold.estimators.calibration import Calibration
from longhold.estimators.classifier import Classifier
from longhold.estimators.classifying import BaseClassifier
from longhold.estimators.loading import load
from longhold.estimators.merging import merge
from longhold.estimators.regressing import BaseRegressor
from longhold.estimators.regressor import Regressor

__all__ = [
    "BaseClassifier",
    "BaseRegressor",
    "Calibration",
    "Classifier",
    "Estimator",
    "Regressor",
    "load",
    "merge",
]
