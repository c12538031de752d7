"""A remedy, and a network that learns under one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import Network, OutputMap
from longhold.networks.settings import Checked
from longhold.records import Sizes, record
from longhold.sequences import Sequences
from longhold.threads import slices

_ROWS_PER_PLAN = 16_384


class Remedy(Checked):
    """It holds settings only. What it must remember is its *memory*, which has `map_outputs`."""

    def first_memory(self, network: Network) -> Any:
        raise NotImplementedError

    def teach(self, pupil: "Remedied", batch: Batch, clock: Clock) -> np.ndarray:
        """Train the pupil's network, and return its outputs from just before each row."""
        raise NotImplementedError

    def check_memory(self, pupil: "Remedied", sizes: Sizes) -> None:
        """Check what the memory, when it is loaded, cannot check alone."""

    def consolidate(self, pupil: "Remedied", clock: Clock) -> None:
        raise ValueError("only pseudorehearsal and dual networks have anything to consolidate")


@record
@dataclass
class Remedied:
    network: Network
    remedy: Remedy
    memory: Any

    @property
    def n_outputs(self) -> int:
        return self.network.n_outputs

    def check_sizes(self, sizes: Sizes) -> None:
        if type(self.memory) is not type(self.remedy.first_memory(self.network)):
            raise ValueError("the remedy's memory is another's")
        self.remedy.check_memory(self, sizes)

    def map_outputs(self, change: OutputMap) -> None:
        self.network.map_outputs(change)
        if self.memory is not None:
            self.memory.map_outputs(change)

    def learn(self, batch: Batch, clock: Clock) -> np.ndarray:
        return self.remedy.teach(self, batch, clock)

    def predict(self, sequences: Sequences) -> np.ndarray:
        return self.network.predict(sequences)

    def encode(self, sequences: Sequences) -> np.ndarray:
        return self.network.encode(sequences)

    def refuse_divergence(self, limit: float) -> None:
        self.network.refuse_divergence(limit)


def runs_of(batch: Batch, clock: Clock, n_shown: int) -> list[tuple[Batch, Clock]]:
    """Cut a batch so that showing `n_shown` rows for each of its own takes bounded memory."""
    parts = slices(len(batch.weights), max(_ROWS_PER_PLAN // n_shown, 1))
    return [(batch.take(part), clock._replace(now=clock.now + part.start)) for part in parts]


def follow_plan(network: Network, pool: Batch, plan: np.ndarray) -> np.ndarray:
    """Learn the rows of `pool` that `plan` lists, line by line, where -1 stands for none.

    Each line starts with a new row, and the outputs for those are returned.
    """
    is_used = plan >= 0
    outputs = network.descend(pool.take(plan[is_used]))
    n_used = is_used.sum(axis=1)
    return outputs[n_used.cumsum() - n_used]
