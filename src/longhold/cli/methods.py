"""The kinds of model that `--method` names."""

from typing import Any

from sklearn.base import clone

from longhold.estimators import Classifier, Estimator, Regressor
from longhold.estimators.default import DefaultEstimator

DEFAULT = "default"


def new_estimator(method: str, is_quantity: bool, size: int | None, drift: bool) -> Estimator[Any]:
    if method == DEFAULT:
        return (Regressor if is_quantity else Classifier)(drift=drift, size=size)
    if drift:
        raise ValueError("--drift is for the default method; a network follows recent rows anyway")

    from longhold import ensembles, networks  # the default model has no need to wait for them

    sized = {} if size is None else {"size": size}
    if method == "ensemble":
        ensemble = ensembles.EnsembleRegressor if is_quantity else ensembles.EnsembleClassifier
        return ensemble(member=clone(ensembles.MEMBERS["fel"]).set_params(**sized))
    if method in ("fel", "feature-sign"):
        fel = networks.FELRegressor if is_quantity else networks.FELClassifier
        return fel(expansion="trigger" if method == "fel" else method, **sized)
    if sized:
        raise ValueError(f"--size is the width of a fixed layer, and --method {method} has none")
    perceptron = networks.MLPRegressor if is_quantity else networks.MLPClassifier
    return perceptron(remedy=None if method == "mlp" else method)


def method_of(estimator: Estimator[Any]) -> str:
    if isinstance(estimator, DefaultEstimator):
        return DEFAULT
    from longhold.networks import REMEDIES, FeatureSign

    settings = estimator.get_params(deep=False)
    if "member" in settings:
        return "ensemble"
    if (layer := settings.get("expansion")) is not None:
        return "feature-sign" if layer == "feature-sign" or type(layer) is FeatureSign else "fel"
    names = {type(remedy): name for name, remedy in REMEDIES.items()}
    return names.get(type(settings["remedy"]), settings["remedy"] or "mlp")


def size_of(estimator: Estimator[Any]) -> int | None:
    return getattr(getattr(estimator, "member", estimator), "size", None)


def require_plain_rows(estimator: Estimator[Any]) -> None:
    """A file has one row for each example, and one column of labels."""
    if hasattr(estimator, "truncation"):
        raise ValueError("this model reads sequences, which only its Python interface can pass")
    if getattr(estimator.model_.targets, "columns", ()):
        raise ValueError("this model has several labels for each row, which only Python can pass")
