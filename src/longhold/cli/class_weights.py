"""`--class-weight`."""

from collections.abc import Iterator
from typing import Any

from longhold.cli.targets import TargetReader
from longhold.cli.terminal import say
from longhold.estimators import Estimator

ClassWeight = dict[str, float] | str


def parse_class_weight(options: list[str]) -> ClassWeight:
    if options == ["balanced"]:
        return "balanced"
    weights = {}
    for pair in _pairs(options):
        label, _, weight = pair.rpartition("=")
        if not label or not weight.strip().replace(".", "", 1).isdecimal():
            raise ValueError(f"--class-weight takes balanced or LABEL=WEIGHT, not {pair!r}")
        weights[label] = float(weight)
    return weights


def set_class_weight(
    estimator: Estimator[Any], targets: TargetReader, weights: ClassWeight
) -> None:
    """Each name is read as a label in a file would be."""

    def label_for(name: str) -> Any:
        label = targets.label_for(name)
        if label not in estimator.model_.targets.position:
            say(f"--class-weight names {name!r}, a class that the model has not met yet.")
        return label

    if isinstance(weights, dict):
        weights = {label_for(name): weight for name, weight in weights.items()}
    estimator.set_params(class_weight=weights)


def _pairs(options: list[str]) -> Iterator[str]:
    for option in options:
        pieces = option.split(",")
        yield from pieces if all("=" in piece for piece in pieces) else [option]
