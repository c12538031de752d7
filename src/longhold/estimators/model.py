"""The state of an estimator, apart from its settings."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from longhold.estimators.labels import Labels
from longhold.estimators.learner import Learner
from longhold.estimators.ledger import Ledger
from longhold.estimators.quantities import Quantities
from longhold.records import Sizes, record

Targets = TypeVar("Targets", Labels, Quantities)


@record
@dataclass
class Model(Generic[Targets]):
    learner: Learner
    targets: Targets  # what the learner's outputs mean
    target_name: str | None = None  # the column that the command line reads them from
    ledger: Ledger = field(default_factory=Ledger)

    @property
    def ledger_is_complete(self) -> bool:
        """Whether all the rows came through the command line."""
        return self.ledger.n_rows == self.learner.n_rows

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.agree(outputs=self.targets.n_outputs)
