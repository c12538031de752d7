"""The default regressor."""

from longhold.estimators.default import DefaultEstimator
from longhold.estimators.quantities import Quantities
from longhold.estimators.regressing import BaseRegressor
from longhold.records import record


@record
class Regressor(BaseRegressor, DefaultEstimator[Quantities]):
    """Learns quantities from tables or images as they arrive, in one pass and without keeping rows.

    The method and the settings are those of `Classifier`, less `class_weight`. `y` may have
    several columns.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 6, 500)[:, None]
    >>> model = Regressor().fit(x, np.sin(x[:, 0]))
    >>> mean, std = model.predict([[1.57], [60.0]], return_std=True)
    >>> print(f"{mean[0]:.1f}", std[1] > std[0])
    1.0 True
    """
