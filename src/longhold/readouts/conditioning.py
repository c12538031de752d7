"""The Kalman update that corrects a solved readout by a few rows."""

from typing import NamedTuple

import numpy as np

from longhold.codes import Code
from longhold.readouts.covariance import Covariance


class Rows(NamedTuple):
    code: Code
    targets: np.ndarray  # the last is the constant 1
    weights: np.ndarray

    @classmethod
    def of(cls, code: Code, targets: np.ndarray, weights: np.ndarray) -> "Rows":
        return cls(code, np.concatenate([targets, np.ones((len(targets), 1))], axis=1), weights)

    @classmethod
    def concatenate(cls, batches: list["Rows"]) -> "Rows":
        codes, targets, weights = zip(*batches, strict=True)
        return cls(Code.concatenate(codes), np.concatenate(targets), np.concatenate(weights))

    def take(self, part: slice) -> "Rows":
        return Rows(self.code[part], self.targets[part], self.weights[part])

    @property
    def slack(self) -> float:
        """Far more than rounding, but less than any of these rows."""
        return self.weights.min(initial=1, where=self.weights > 0) / 2


def condition(
    coefficients: np.ndarray, covariance: Covariance, rows: Rows, sign: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """One Kalman update for all `rows`, in place. Returns their outputs and surprises in turn.

    The Cholesky factor of the innovations' covariance is triangular, so row i of `surprises` and
    `gains` is just what updating one row at a time would have given at step i. A `sign` of -1
    undoes the update, and raises `LinAlgError` if there can have been none.
    """
    code, targets, weights = rows
    outputs = code @ coefficients
    spread = covariance.times(code)
    prior = code @ spread.T
    root = np.sqrt(weights)
    innovation = np.eye(len(code)) + sign * root[:, None] * prior * root
    is_single = len(code) == 1 and sign > 0  # the common case, in which LAPACK is all overhead
    whiten = root * (
        innovation**-0.5 if is_single else np.linalg.inv(np.linalg.cholesky(innovation))
    )
    surprises, gains = whiten @ (targets - outputs), whiten @ spread
    coefficients += np.dot(gains.T, sign * surprises)
    covariance.shrink(gains, sign)
    if not is_single:
        outputs += np.tril(prior @ whiten.T, -1) @ surprises
    return outputs, surprises
