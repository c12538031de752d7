"""A network in the place of the default model's readout."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from longhold.estimators.learner import Batch
from longhold.networks.draws import Clock
from longhold.networks.network import OutputMap
from longhold.networks.target_scale import TargetScale
from longhold.records import Sizes, record
from longhold.sequences import Sequences
from longhold.threads import for_each_slice

_DISCOUNT = 0.998  # of past errors, per row
_ROWS_REMEMBERED = 4_096
_ROWS_PER_TASK = 2_048
_DIVERGED = 1e3  # an output weight, relative to the largest target


class Trainee(Protocol):
    """A network, a network under a remedy, or an ensemble."""

    @property
    def n_outputs(self) -> int: ...

    def map_outputs(self, change: OutputMap) -> None: ...

    def learn(self, batch: Batch, clock: Clock) -> np.ndarray:
        """Return the outputs from just before each row. Every weight is above 0."""

    def predict(self, sequences: Sequences) -> np.ndarray: ...

    def refuse_divergence(self, limit: float) -> None: ...


@record
@dataclass
class NetworkReadout:
    trainee: Trainee
    scale: TargetScale | None  # None to learn the targets as they are
    clock: Clock
    squared_errors: np.ndarray  # (outputs,) discounted sums
    largest_target: float = 1.0

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self.squared_errors, np.float64, "outputs")
        sizes.agree(outputs=self.trainee.n_outputs)

    def insert_outputs(self, positions: np.ndarray) -> None:
        def insert(array: np.ndarray) -> np.ndarray:
            return np.insert(array, positions, 0, axis=-1)

        self.trainee.map_outputs(insert)
        self.squared_errors = insert(self.squared_errors)
        if self.scale is not None:
            self.scale.insert_outputs(positions)

    def learn(self, code: Sequences, targets: np.ndarray, weights: np.ndarray) -> None:
        batch = Batch(code, targets, weights)
        if weights.any():
            self._learn(batch if weights.all() else batch.take(weights > 0))

    def prequential(self, code: Sequences, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        batch = Batch(code, targets, weights)
        edges = [0, *np.flatnonzero(np.diff(weights > 0)) + 1, len(weights)]
        runs = (batch.take(slice(*ends)) for ends in pairwise(edges))
        return np.concatenate(
            [self._learn(run) if run.weights[0] else self.predict(run.rows) for run in runs]
        )

    def predict(self, code: Sequences) -> np.ndarray:
        outputs = np.empty((len(code), self.trainee.n_outputs))

        def predict_part(part: slice) -> None:
            outputs[part] = self.trainee.predict(code[part])

        for_each_slice(predict_part, len(code), _ROWS_PER_TASK)
        return outputs if self.scale is None else self.scale.from_units(outputs)

    def noise(self) -> np.ndarray:
        """From the errors on recent rows, each made before its row was learned."""
        return self.squared_errors * (1 - _DISCOUNT) / (1 - _DISCOUNT ** max(self.clock.now, 1))

    def leverage(self, code: Sequences) -> np.ndarray:
        return np.zeros(len(code))

    def _learn(self, batch: Batch) -> np.ndarray:
        outputs = self._train(batch) if self.scale is None else self._train_in(self.scale, batch)
        errors = batch.targets[-_ROWS_REMEMBERED:] - outputs[-_ROWS_REMEMBERED:]
        recent = np.einsum("i,ij,ij->j", _DISCOUNT ** np.arange(len(errors))[::-1], errors, errors)
        self.squared_errors = self.squared_errors * _DISCOUNT ** len(outputs) + recent
        return outputs

    def _train_in(self, scale: TargetScale, batch: Batch) -> np.ndarray:
        outputs = []
        while len(batch.weights):
            n_rows, factor = scale.make_room(batch.targets, self.clock.now)
            self._multiply_outputs(factor)
            run, batch = batch.take(slice(n_rows)), batch.take(slice(n_rows, None))
            in_units = self._train(run._replace(targets=scale.to_units(run.targets)))
            outputs.append(scale.from_units(in_units))
            self._multiply_outputs(scale.count(run.targets, self.clock.now))
        return np.concatenate(outputs)

    def _multiply_outputs(self, factor: np.ndarray) -> None:
        if (factor != 1).any():
            self.trainee.map_outputs(lambda array: (array * factor).astype(array.dtype))

    def _train(self, batch: Batch) -> np.ndarray:
        outputs = self.trainee.learn(batch, self.clock)
        self.clock = self.clock._replace(now=self.clock.now + len(outputs))
        largest = max(batch.targets.max(), -batch.targets.min())
        self.largest_target = max(self.largest_target, float(largest))
        self.trainee.refuse_divergence(_DIVERGED * self.largest_target)
        return outputs
