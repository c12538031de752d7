"""Rehearsal of stored rows (Ratcliff, 1990; Robins, 1993; Coop, 2013, §2.6.1).

Unlike the rest of Longhold, these keep some of the data, in memory and in the model file.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from longhold.compiling import kernel
from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import Network, OutputMap
from longhold.networks.remedies.base import Remedied, Remedy, follow_plan, runs_of
from longhold.networks.settings import COUNT
from longhold.records import Sizes, record
from longhold.sequences import Sequences


@record
@dataclass
class Store:
    batch: Batch

    @classmethod
    def empty(cls, network: Network) -> "Store":
        steps = np.empty((0, len(network.weights.input)), np.float32)
        return cls(Batch(Sequences.of(steps), np.empty((0, network.n_outputs)), np.empty(0)))

    def check_sizes(self, sizes: Sizes) -> None:
        rows, targets, weights = self.batch
        sizes.array(rows.steps, np.float32, len(rows.steps), "width")
        sizes.array(targets, np.float64, len(rows), "outputs")
        sizes.array(weights, np.float64, len(rows))

    def __len__(self) -> int:
        return len(self.batch.weights)

    def map_outputs(self, change: OutputMap) -> None:
        self.batch = self.batch._replace(targets=change(self.batch.targets))


class _Rehearsal(Remedy):
    size: int
    passes: int

    def first_memory(self, network: Network) -> Store:
        return Store.empty(network)

    def teach(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        store, outputs = pupil.memory, []
        for run, start in runs_of(batch, clock, self.size * self.passes):
            pool = store.batch.followed_by(run)
            plan, kept = self._plan(len(store), len(run.weights), start)
            outputs.append(follow_plan(pupil.network, pool, plan))
            store.batch = pool.take(kept)
        return np.concatenate(outputs)

    def _plan(self, n_stored: int, n_new: int, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
        """Which rows to show, and which to keep, counting the stored ones first."""
        raise NotImplementedError


@record
@dataclass(frozen=True)
class RehearsalBuffer(_Rehearsal):
    """With each new row, go `passes` times through the latest `size` rows."""

    size: int = 4
    passes: int = 1

    _constraints: ClassVar[dict[str, list[Any]]] = {"size": COUNT, "passes": COUNT}

    def _plan(self, n_stored: int, n_new: int, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(n_stored + n_new)
        ages = -np.arange(self.size * self.passes) % self.size  # the new row, then the oldest
        return rows[n_stored:, None] - ages, rows[max(len(rows) - self.size + 1, 0) :]


@record
@dataclass(frozen=True)
class SweepRehearsal(_Rehearsal):
    """Show each new row `passes` times, each time with `size - 1` earlier ones picked afresh.

    They come from an even sample of up to `capacity` of all the rows so far.
    """

    size: int = 4
    passes: int = 1
    capacity: int = 1_000

    _constraints: ClassVar[dict[str, list[Any]]] = dict.fromkeys(
        ["size", "passes", "capacity"], COUNT
    )

    def _plan(self, n_stored: int, n_new: int, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
        draws = clock.uniform(clock.ticks(n_new), self.size * self.passes)
        return _sweep(draws, self.size, n_stored, self.capacity, clock.now)


@kernel
def _sweep(
    draws: np.ndarray, size: int, n_stored: int, capacity: int, n_seen: int
) -> tuple[np.ndarray, np.ndarray]:
    """Reservoir sampling. A new row needs no draw to be shown, so its draw decides if it stays."""
    plan = np.full(draws.shape, -1)
    reservoir, n_kept = np.arange(min(capacity, n_stored + len(draws))), n_stored
    for row in range(len(draws)):
        for place in range(draws.shape[1]):
            if place % size == 0:
                plan[row, place] = n_stored + row
            elif n_kept:
                plan[row, place] = reservoir[int(draws[row, place] * n_kept)]
        slot = n_kept if n_kept < capacity else int(draws[row, 0] * (n_seen + row + 1))
        if slot < capacity:
            reservoir[slot] = n_stored + row
            n_kept = max(n_kept, slot + 1)
    return plan, reservoir
