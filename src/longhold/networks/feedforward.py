"""The perceptron and the fixed expansion layer network, for tables and images."""

from longhold.estimators.labels import Labels
from longhold.estimators.quantities import Quantities
from longhold.networks.architectures import Expanded, Perceptron
from longhold.networks.base import settings
from longhold.networks.tasks import NetworkClassifier, NetworkRegressor
from longhold.records import record


@record
@settings
class MLPClassifier(Perceptron[Labels], NetworkClassifier):
    """A perceptron with one tanh hidden layer, trained a row at a time (Coop, 2013, §2.3).

    Parameters
    ----------
    remedy : str or Remedy, optional
        One of `REMEDIES` against forgetting, by name or with settings of its own.
    hidden : int
        The number of hidden units.
    step_size : float, optional
        A smaller step learns more slowly, and forgets more slowly. By default it suits the layer.
    initial_range : float, optional
        The hidden weights start within plus or minus this. By default it suits the input's width.
    output_bias : bool
    scale : bool
        False takes numeric inputs, and a regressor's targets, as they are.
    passes : int, optional
        How often `fit` goes through the rows; by default, enough for 100,000 steps.
        `partial_fit` makes one pass, in order.
    class_weight : dict or "balanced", optional
        It acts on predictions, so it can be changed at any time.
    random_state : int

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MLPClassifier(remedy="sweep-rehearsal").fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """


@record
@settings
class MLPRegressor(Perceptron[Quantities], NetworkRegressor):
    """`MLPClassifier` for quantities. `y` may have several columns."""


@record
@settings
class FELClassifier(Expanded[Labels], NetworkClassifier):
    """A perceptron whose output reads a fixed, sparse code of the hidden layer (Coop, 2013, §3).

    A row changes only the weights of the few units that it fires, so it leaves most of what other
    rows taught alone.

    Parameters
    ----------
    expansion : {"trigger", "feature-sign"}, Trigger or FeatureSign
        A ready-made layer, such as one with a learned dictionary, brings its own `hidden`,
        `size`, `n_top`, `n_bottom` and `gamma`.
    size : int
        The number of units in the fixed layer.
    n_top, n_bottom : int
        The trigger sets so many units with the largest responses to 0.5, and with the least to -1.
    gamma : float
        Feature-sign's penalty. Larger gives sparser codes.
    hidden, step_size, initial_range, output_bias, scale, passes, class_weight, random_state
        As in `MLPClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FELClassifier().fit(X, y).partial_fit(X[y == 2].repeat(20, axis=0), [2] * 1000)
    >>> model.predict(X[::50]).tolist()
    [0, 1, 2]
    """


@record
@settings
class FELRegressor(Expanded[Quantities], NetworkRegressor):
    """`FELClassifier` for quantities. `y` may have several columns."""
