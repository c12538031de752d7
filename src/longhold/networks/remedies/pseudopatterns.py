"""Rehearsal of a network's own answers to noise (Coop, 2013, §2.6.2 and §2.6.3).

Now and then the network is *consolidated*: its answers are stored, as pseudopatterns or in a
second network. In between, they are rehearsed among the new rows.
"""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri
from sklearn.utils._param_validation import StrOptions

from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import Network, OutputMap
from longhold.networks.remedies.base import Remedied, Remedy, follow_plan, runs_of
from longhold.networks.remedies.rehearsal import Store
from longhold.networks.settings import COUNT
from longhold.records import Sizes, record
from longhold.sequences import Sequences

_CONSOLIDATING, _REHEARSING = range(2)


@record
@dataclass
class Recollection:
    answers: Any  # a `Store` or a `Network`
    sums: np.ndarray  # (3, inputs) of each input to the powers 0, 1 and 2
    noise: np.ndarray | None = None  # (2, inputs) their mean and deviation when last consolidated
    length: int = 1  # of a typical sequence, likewise

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.sums, np.float64, 3, "width")
        if self.noise is not None:
            sizes.array(self.noise, np.float32, 2, "width")

    def map_outputs(self, change: OutputMap) -> None:
        self.answers.map_outputs(change)


class _Pseudopatterns(Remedy):
    consolidate_every: int | None
    n_consolidated: int
    rehearse_every: int
    n_rehearsed: int
    noise: str

    _constraints: ClassVar[dict[str, list[Any]]] = {
        **dict.fromkeys(["n_consolidated", "rehearse_every", "n_rehearsed", "capacity"], COUNT),
        "consolidate_every": [*COUNT, None],
        "noise": [StrOptions({"normal", "binary"})],
    }

    def teach(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        outputs = []
        for run, start in runs_of(batch, clock, 1 + self.n_rehearsed):
            while len(run.weights):
                period = self.consolidate_every
                n_rows = period - start.now % period if period else len(run.weights)
                part, run = run.take(slice(n_rows)), run.take(slice(n_rows, None))
                outputs.append(self._rehearse_among(pupil, part, start))
                steps = part.rows.steps.astype(np.float64)
                pupil.memory.sums += [(steps**power).sum(axis=0) for power in range(3)]
                start = start._replace(now=start.now + len(part.weights))
                if period and start.now % period == 0:
                    self.consolidate(pupil, start)
        return np.concatenate(outputs)

    def consolidate(self, pupil: Remedied, clock: Clock) -> None:
        memory = pupil.memory
        _, mean, square = memory.sums / memory.sums[0]
        memory.noise = np.array([mean, np.sqrt(np.maximum(square - mean**2, 0))], np.float32)
        memory.length = round(memory.sums[0, 0] / clock.now)
        noise = self._noise(memory, clock, clock.ticks(1), self.n_consolidated, _CONSOLIDATING)
        self._store(memory.answers, _answered_by(pupil.network, noise))

    def _rehearse_among(self, pupil: Remedied, batch: Batch, clock: Clock) -> np.ndarray:
        ticks = clock.ticks(len(batch.weights))
        is_due = (ticks + 1) % self.rehearse_every == 0
        if pupil.memory.noise is None or not is_due.any():
            return pupil.network.descend(batch)
        pool = batch.followed_by(self._recall(pupil.memory, clock, ticks[is_due]))
        plan = np.full((len(ticks), 1 + self.n_rehearsed), -1)
        plan[:, 0] = np.arange(len(ticks))
        plan[is_due, 1:] = np.arange(len(ticks), len(pool.weights)).reshape(-1, self.n_rehearsed)
        return follow_plan(pupil.network, pool, plan)

    def _noise(
        self, memory: Recollection, clock: Clock, ticks: np.ndarray, n_each: int, purpose: int
    ) -> Sequences:
        assert memory.noise is not None
        mean, deviation = memory.noise
        draws = clock.uniform(ticks, n_each * memory.length * len(mean), purpose=purpose)
        standard = ndtri(draws) if self.noise == "normal" else np.sign(draws - 0.5)
        steps = mean + deviation * standard.reshape(-1, len(mean)).astype(np.float32)
        return Sequences.of(steps, memory.length)

    def _store(self, answers: Any, patterns: Batch) -> None:
        raise NotImplementedError

    def _recall(self, memory: Recollection, clock: Clock, ticks: np.ndarray) -> Batch:
        """`n_rehearsed` pseudopatterns for each tick."""
        raise NotImplementedError


@record
@dataclass(frozen=True)
class Pseudorehearsal(_Pseudopatterns):
    """Keep the network's answers to noise, and rehearse them (Robins, 1995).

    Parameters
    ----------
    consolidate_every, n_consolidated : int
        After so many rows, make so many pseudopatterns. With None, wait for `consolidate()`.
    rehearse_every, n_rehearsed : int
        After so many rows, rehearse so many.
    noise : {"normal", "binary"}
        Either has each input's mean and variance.
    capacity : int
        The most to keep. Beyond it, old and new are thinned alike.
    """

    consolidate_every: int | None = 1_000
    n_consolidated: int = 32
    rehearse_every: int = 4
    n_rehearsed: int = 1
    noise: str = "normal"
    capacity: int = 4_096

    def first_memory(self, network: Network) -> Recollection:
        return Recollection(Store.empty(network), np.zeros((3, len(network.weights.input))))

    def _store(self, answers: Store, patterns: Batch) -> None:
        pool = answers.batch.followed_by(patterns)
        n_patterns = len(pool.weights)
        kept = np.linspace(0, n_patterns - 1, min(n_patterns, self.capacity))
        answers.batch = pool.take(kept.round().astype(int))

    def _recall(self, memory: Recollection, clock: Clock, ticks: np.ndarray) -> Batch:
        draws = clock.uniform(ticks, self.n_rehearsed, purpose=_REHEARSING)
        return memory.answers.batch.take((draws.ravel() * len(memory.answers)).astype(int))


@record
@dataclass(frozen=True)
class DualNetworks(_Pseudopatterns):
    """Teach the network's answers to a second network, which teaches them back (Ans, 1997).

    The settings are those of `Pseudorehearsal`. The first network makes the predictions.
    """

    consolidate_every: int | None = 1_000
    n_consolidated: int = 250
    rehearse_every: int = 4
    n_rehearsed: int = 1
    noise: str = "normal"

    def first_memory(self, network: Network) -> Recollection:
        return Recollection(copy.deepcopy(network), np.zeros((3, len(network.weights.input))))

    def _store(self, answers: Network, patterns: Batch) -> None:
        answers.descend(patterns)

    def _recall(self, memory: Recollection, clock: Clock, ticks: np.ndarray) -> Batch:
        noise = self._noise(memory, clock, ticks, self.n_rehearsed, _REHEARSING)
        return _answered_by(memory.answers, noise)


def _answered_by(network: Network, inputs: Sequences) -> Batch:
    return Batch(inputs, network.predict(inputs), np.ones(len(inputs)))
