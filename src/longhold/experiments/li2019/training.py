"""Teaching a network its tasks in turn."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

from longhold.experiments.scenarios import Data, Scenario

BATCH_SIZE = 64
_EVALUATION_BATCH = 1000

Batch = tuple[Tensor, Tensor]


class Course(NamedTuple):
    """Every method gets the same one."""

    make_model: Callable[[], nn.Module]
    n_epochs: int  # for each task
    learning_rate: float = 1e-3  # of Adam
    loss: Callable[[Tensor, Tensor], Tensor] = cross_entropy
    device: str = "cpu"


def squared_error(outputs: Tensor, labels: Tensor) -> Tensor:
    return mse_loss(outputs, one_hot(labels, outputs.shape[1]).to(outputs))


class Pupil:
    """A network and its optimiser. `protect(model, adam)` gives the method under test."""

    def __init__(self, course: Course, protect: Callable[..., Any], seed: int) -> None:
        torch.manual_seed(seed)
        self.course, self.seed = course, seed
        self.model = course.make_model().to(course.device)
        adam = torch.optim.Adam(self.model.parameters(), course.learning_rate, fused=True)
        self.optimizer = protect(self.model, adam)

    def learn(self, data: Data, task: int) -> Iterator[None]:
        """Yields after each epoch."""
        torch.manual_seed(1000 * self.seed + task + 1)
        inputs, labels = self._tensors(data)
        for _ in range(self.course.n_epochs):
            self.model.train()
            for rows in torch.randperm(len(labels)).to(labels.device).split(BATCH_SIZE):
                self.optimizer.zero_grad()
                self._loss((inputs[rows], labels[rows]), task).backward()
                self.optimizer.step()
            yield

    def consolidate(self, data: Data, task: int) -> None:
        batches = self._batches(data, BATCH_SIZE)
        self.optimizer.consolidate(batches, lambda batch: self._loss(batch, task))

    @torch.no_grad()
    def accuracy(self, data: Data, task: int) -> float:
        self.model.eval()
        batches = self._batches(data, _EVALUATION_BATCH)
        hits = [self.model(inputs, task).argmax(1) == labels for inputs, labels in batches]
        return torch.cat(hits).double().mean().item()

    def _loss(self, batch: Batch, task: int) -> Tensor:
        return self.course.loss(self.model(batch[0], task), batch[1])

    def _batches(self, data: Data, size: int) -> list[Batch]:
        return list(zip(*(tensor.split(size) for tensor in self._tensors(data)), strict=True))

    def _tensors(self, data: Data) -> Batch:
        inputs, labels = (torch.tensor(array, device=self.course.device) for array in data)
        return inputs / 255, labels.long()


def accuracies(pupil: Pupil, scenario: Scenario) -> np.ndarray:
    """(phases, epochs, tasks) each task's accuracy after each epoch, or NaN before its turn."""
    n_tasks = len(scenario.phases)
    scores = np.full((n_tasks, pupil.course.n_epochs, n_tasks), np.nan)
    for task, data in enumerate(scenario.phases):
        if task:
            pupil.consolidate(scenario.phases[task - 1], task - 1)
        for epoch, _ in enumerate(pupil.learn(data, task)):
            for seen, test in enumerate(scenario.tests[: task + 1]):
                scores[task, epoch, seen] = pupil.accuracy(test, seen)
    return scores
