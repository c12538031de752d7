"""Teaching a network its tasks in turn."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

from longhold.experiments.scenarios import Data, Scenario

BATCH_SIZE = 64
CONSOLIDATED_ROWS = 4096  # of each task
_EVALUATION_BATCH = 250

Batch = tuple[Tensor, Tensor]


class Course(NamedTuple):
    """Every method gets the same one."""

    make_model: Callable[[], nn.Module]
    n_epochs: int  # for each task
    learning_rate: float = 1e-3  # Adam's at the start of each task; it falls linearly to 0
    loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    device: str = "cpu"
    in_bfloat16: bool = False  # the forward pass, by autocast


def squared_error(outputs: Tensor, labels: Tensor) -> Tensor:
    return mse_loss(outputs, one_hot(labels, outputs.shape[1]).to(outputs))


class Pupil:
    """A network and its optimiser: Adam, until a method under test wraps it."""

    def __init__(self, course: Course, seed: int) -> None:
        torch.manual_seed(seed)
        self.course, self.seed = course, seed
        self.model = course.make_model().to(course.device)
        self.optimizer: Any = torch.optim.Adam(
            self.model.parameters(), course.learning_rate, fused=True
        )

    def learn(self, data: Data, task: int, epoch: int) -> None:
        torch.manual_seed(hash((self.seed, task, epoch)))
        self.model.train()
        batches = self._batches(data, torch.randperm(len(data[1])), BATCH_SIZE)
        for number, batch in enumerate(batches):
            progress = (epoch + number / len(batches)) / self.course.n_epochs
            self.optimizer.param_groups[0]["lr"] = self.course.learning_rate * (1 - progress)
            self.optimizer.zero_grad()
            self._loss(batch, task).backward()
            self.optimizer.step()

    def consolidate(self, data: Data, task: int) -> None:
        rows = torch.randperm(len(data[1]))[:CONSOLIDATED_ROWS]
        batches = self._batches(data, rows, BATCH_SIZE)
        self.optimizer.consolidate(batches, lambda batch: self._loss(batch, task))

    @torch.no_grad()
    def accuracy(self, data: Data, task: int) -> float:
        self.model.eval()
        batches = self._batches(data, torch.arange(len(data[1])), _EVALUATION_BATCH)
        hits = [self._outputs(inputs, task).argmax(1) == labels for inputs, labels in batches]
        return torch.cat(hits).double().mean().item()

    def _loss(self, batch: Batch, task: int) -> Tensor:
        return self.course.loss(self._outputs(batch[0], task), batch[1])

    def _outputs(self, inputs: Tensor, task: int) -> Tensor:
        with torch.autocast(self.course.device, torch.bfloat16, enabled=self.course.in_bfloat16):
            return self.model(inputs, task).float()

    def _batches(self, data: Data, rows: Tensor, size: int) -> list[Batch]:
        inputs, labels = (torch.from_numpy(a[rows.numpy()]).to(self.course.device) for a in data)
        return list(zip((inputs / 255).split(size), labels.long().split(size), strict=True))


class Study:
    """A course on a scenario. No method acts before the first task ends, so they share that one."""

    def __init__(self, course: Course, scenario: Scenario, watched_seed: int) -> None:
        self._course, self._scenario = course, scenario
        self._watched_seed = watched_seed  # whose runs are tested after every epoch
        self._beginnings: dict[int, tuple[Pupil, np.ndarray]] = {}  # by the seed
        self._histories: dict[tuple[Any, ...], np.ndarray] = {}

    def history(self, protect: Callable[..., Any], seed: int, **setting: Any) -> np.ndarray:
        """(phases, epochs, tasks) accuracies, or NaN where a task was not tested.

        `protect(model, adam, **setting)` gives the method under test.
        """
        key = (protect, seed, *setting.items())
        if key not in self._histories:
            pupil, first = copy.deepcopy(self._beginning(seed))
            pupil.optimizer = protect(pupil.model, pupil.optimizer, **setting)
            later = [self._teach(pupil, task) for task in range(1, len(self._scenario.phases))]
            self._histories[key] = np.stack([first, *later])
        return self._histories[key]

    def _beginning(self, seed: int) -> tuple[Pupil, np.ndarray]:
        if seed not in self._beginnings:
            pupil = Pupil(self._course, seed)
            self._beginnings[seed] = pupil, self._teach(pupil, 0)
        return self._beginnings[seed]

    def _teach(self, pupil: Pupil, task: int) -> np.ndarray:
        phases, tests, _ = self._scenario
        n_epochs = self._course.n_epochs
        scores = np.full((n_epochs, len(tests)), np.nan)
        torch.manual_seed(pupil.seed)
        # Adam's moments for idle weights decay to subnormal numbers, on which a CPU is slow.
        torch.set_flush_denormal(True)
        try:
            if task:
                pupil.consolidate(phases[task - 1], task - 1)
            for epoch in range(n_epochs):
                pupil.learn(phases[task], task, epoch)
                if pupil.seed == self._watched_seed or epoch == n_epochs - 1:
                    for seen in range(task + 1):
                        scores[epoch, seen] = pupil.accuracy(tests[seen], seen)
        finally:
            torch.set_flush_denormal(False)
        return scores
