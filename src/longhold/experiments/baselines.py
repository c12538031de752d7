"""Ordinary ways to learn a stream. Classes are numbered from 0; a quantity has no classes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_STEP_SIZE = 0.3


class _Baseline:
    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes

    def prequential(self, X: Any, y: np.ndarray) -> np.ndarray:
        return np.array([*self._guess_then_learn(X, y)])

    partial_fit = prequential

    def _guess_then_learn(self, X: Any, y: np.ndarray) -> Iterator[Any]:
        raise NotImplementedError


class _Constant(_Baseline):
    """Ignores the inputs."""

    _guess = 0.0

    def predict(self, X: Any) -> np.ndarray:
        return np.full(len(getattr(X, "rows", X)), self._guess)


class LastLabel(_Constant):
    def _guess_then_learn(self, X: Any, y: np.ndarray) -> Iterator[Any]:
        for label in y:
            yield self._guess
            self._guess = label


class Typical(_Constant):
    """The commonest class so far, or the mean."""

    def __init__(self, n_classes: int) -> None:
        super().__init__(n_classes)
        self._counts = np.zeros(max(n_classes, 1))

    def _guess_then_learn(self, X: Any, y: np.ndarray) -> Iterator[Any]:
        for label in y:
            yield self._guess
            self._counts[label if self.n_classes else 0] += 1
            if not self.n_classes:
                self._guess += (label - self._guess) / self._counts[0]
            elif self._counts[label] > self._counts[int(self._guess)]:
                self._guess = label


class Linear(_Baseline):
    """Logistic or linear regression by gradient descent, in steps that suit the inputs' size."""

    def __init__(self, n_classes: int, standardise: Callable[[Any], np.ndarray]) -> None:
        super().__init__(n_classes)
        self._standardise = standardise
        self._weights: Any = None

    def predict(self, X: Any) -> np.ndarray:
        return self._decide(self._standardise(X) @ self._weights)

    def _guess_then_learn(self, X: Any, y: np.ndarray) -> Iterator[Any]:
        inputs = self._standardise(X)
        if self._weights is None:
            self._weights = np.zeros((inputs.shape[1], max(self.n_classes, 1)))
        for x, label in zip(inputs, y, strict=True):
            outputs = x @ self._weights
            yield self._decide(outputs)
            if self.n_classes:
                odds = np.exp(outputs - outputs.max())
                errors = -odds / odds.sum()
                errors[label] += 1
            else:
                errors = (label - outputs) / 4  # the logistic's slope is at most a quarter
            self._weights += np.outer(x * (_STEP_SIZE / (x @ x)), errors)

    def _decide(self, outputs: np.ndarray) -> Any:
        return outputs.argmax(axis=-1) if self.n_classes else outputs[..., 0]
