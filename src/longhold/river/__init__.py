"""The default model behind River's interface: one dictionary of features at a time."""

from longhold.extras import needs_extra

with needs_extra("river"):
    from longhold.river.estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
