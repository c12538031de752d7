"""The default model, and the handling of columns, images and labels around it."""

from longhold.estimators.calibration import Calibration
from longhold.estimators.classifier import Classifier
from longhold.estimators.loading import load
from longhold.estimators.regressor import Regressor

__all__ = ["Calibration", "Classifier", "Regressor", "load"]
