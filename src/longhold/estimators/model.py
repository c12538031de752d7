"""The state of an estimator, apart from its settings."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from longhold.estimators.labels import Labels
from longhold.estimators.learner import Learner
from longhold.estimators.quantities import Quantities
from longhold.records import record

Targets = TypeVar("Targets", Labels, Quantities)


@record
@dataclass
class Model(Generic[Targets]):
    learner: Learner
    targets: Targets  # what the learner's outputs mean
    target_name: str | None = None  # the column that the command line reads them from
