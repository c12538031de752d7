"""The exact readout: a Kalman filter with no process noise, in information form.

The state is a set of sums, so the order of the rows cannot matter. The coefficients are those of
ridge regression, `(gram + ridge I) W = cross`, worked out when a prediction needs them.
"""

import copy
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from longhold.codes import Code
from longhold.readouts.conditioning import Rows, condition
from longhold.readouts.covariance import MAX_GAINS, Covariance
from longhold.readouts.discriminant import Discriminant
from longhold.readouts.dual import solve_dual
from longhold.readouts.plausibility import (
    NeverLearnedError,
    require_possible_moments,
    require_possible_targets,
)
from longhold.readouts.residuals import Residuals
from longhold.readouts.sums import Sums
from longhold.records import Sizes
from longhold.threads import slices

_ROWS_PER_ENTRY_THAT_FILL_THE_SUMS = 8
_MISFIT_WEIGHT = 0.2


@dataclass
class _Cache:
    """What has been worked out from the sums. It is no part of the model, and is never copied."""

    coefficients: np.ndarray | None = None  # for all rows but the pending ones
    covariance: Covariance | None = None
    discriminant: Discriminant | None = None  # for the same rows as the coefficients
    residuals: Residuals | None = None  # likewise
    is_corrected: bool = False  # or not from a factorisation at all, and so off by some rounding
    pending: list[Rows] = field(default_factory=list)
    n_pending: int = 0
    lock: Any = field(default_factory=threading.RLock)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Cache, ()


@dataclass
class ExactReadout:
    """Remembers every row equally. Quantities shrink towards their mean, not towards 0."""

    ridge: float
    sums: Sums
    has_classes: bool = False  # then the targets are one-hot, and it predicts discriminants' scores
    few_rows: int = 0  # see `Discriminant`
    _cache: _Cache = field(default_factory=_Cache, repr=False, compare=False)

    @classmethod
    def empty(
        cls, width: int, n_cells: int, n_outputs: int, ridge: float, has_classes: bool = False
    ) -> "ExactReadout":
        prior = _Cache(np.zeros((width, n_outputs + 1)), covariance=Covariance(width, ridge))
        return cls(ridge, Sums.empty(width, n_cells, n_outputs), has_classes, _cache=prior)

    @classmethod
    def solved(
        cls, ridge: float, sums: Sums, has_classes: bool, few_rows: int, coefficients: np.ndarray
    ) -> "ExactReadout":
        """A readout that can predict at once, from the result of `solve`."""
        return cls(ridge, sums, has_classes, few_rows, _Cache(coefficients))

    def check_sizes(self, sizes: Sizes) -> None:
        sizes.array(self._cache.coefficients, np.float64, "width", "outputs + 1")
        if not (self.ridge > 0 and self.few_rows >= 0):
            raise ValueError("a setting of the readout is out of range")

    def insert_outputs(self, positions: np.ndarray) -> None:
        """Add outputs whose target has been 0 so far, as `np.insert` places them."""
        self.sums.insert_outputs(positions)
        cache = self._cache
        cache.discriminant = cache.residuals = None
        if cache.coefficients is not None:
            cache.coefficients = np.insert(cache.coefficients, positions, 0, axis=1)
        cache.pending = [
            rows._replace(targets=np.insert(rows.targets, positions, 0, axis=1))
            for rows in cache.pending
        ]

    def delete_outputs(self, positions: np.ndarray) -> None:
        self.sums.delete_outputs(positions)
        self._cache = _Cache()

    def learn(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> None:
        rows = Rows.of(code, targets, weights)
        self.sums.add(*rows)
        cache, n_rows = self._cache, self._cache.n_pending + len(code)
        if cache.covariance and n_rows <= MAX_GAINS:
            cache.pending.append(rows)
            cache.n_pending = n_rows
            return
        self._cache = _Cache()
        if cache.covariance and cache.covariance.is_prior and n_rows <= code.width // 2:
            # These are all the rows so far. It is now or never, since their codes are not kept.
            coefficients = solve_dual(Rows.concatenate([*cache.pending, rows]), self.ridge)
            self._cache = _Cache(coefficients, is_corrected=True)

    def forget(
        self, batches: Iterable[tuple[Code, np.ndarray, np.ndarray]], *, are_classes: bool
    ) -> None:
        """Take out codes, targets and weights: all of them, or on an error, none."""
        parts = (Rows.of(*batch) for batch in batches)
        first = list(islice(parts, 2))
        # So many rows reach nearly every direction, and the costly test would have little to find.
        is_full = self.sums.totals[-1] > _ROWS_PER_ENTRY_THAT_FILL_THE_SUMS * len(self.sums.cross)
        if is_full and len(first) == 1 and len(first[0].code) <= MAX_GAINS:
            self._forget_few(first[0], are_classes)
            return
        sums = self.sums.with_gram(copy.deepcopy(self.sums.gram))
        for rows in chain(first, parts):
            _subtract_targets(rows, self.sums, sums, are_classes)
            sums.gram.add(rows.code, -rows.weights)
        require_possible_moments(self.sums, sums, self.ridge)
        self.sums, self._cache = sums, _Cache()

    def add_sums(self, other: Sums, places: np.ndarray, offsets: np.ndarray) -> None:
        self.sums.add_sums(other, places, offsets)
        self._cache = _Cache()

    def predict(self, code: Code) -> np.ndarray:
        outputs, totals = code @ self._coefficients(), self.sums.totals
        return (
            self.discriminant().scores(outputs, totals)
            if self.has_classes
            else _around_mean(outputs, totals)
        )

    def prequential(self, code: Code, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Learn the rows, and return what would have been predicted just before each."""
        rows = Rows.of(code, targets, weights)
        weighted = rows.targets * weights[:, None]
        totals_before = np.cumsum(np.r_[self.sums.totals[None], weighted[:-1]], axis=0)
        covariance, coefficients = self._covariance(), self._coefficients()
        discriminant = self.discriminant() if self.has_classes else None
        cache, self._cache = self._cache, _Cache()  # it runs ahead of the sums until the end
        predictions = []
        for part in slices(len(code), MAX_GAINS // 2):
            outputs, surprises = condition(coefficients, covariance, rows.take(part))
            totals = totals_before[part]
            if discriminant is None:
                predictions.append(_around_mean(outputs, totals))
            else:
                predictions.append(discriminant.score_then_add(outputs, totals, surprises))
        self.sums.add(*rows)
        cache.is_corrected, cache.residuals = True, None
        self._cache = cache
        return np.concatenate(predictions)

    def noise(self) -> np.ndarray:
        return self.residuals().noise

    def residuals(self) -> Residuals:
        cache = self._cache
        with cache.lock:
            coefficients = self._coefficients()
            cache.residuals = cache.residuals or Residuals.of(self.sums, coefficients, self.ridge)
            return cache.residuals

    def leverage(self, code: Code) -> np.ndarray:
        return self._covariance().along(code)

    def strangeness(self, code: Code) -> np.ndarray:
        """A new class's code is only a little unusual, but its outputs fit no class at all."""
        if not self.has_classes:
            return self.leverage(code)
        misfit = self.discriminant().misfit(code @ self._coefficients(), self.sums.totals)
        return self.leverage(code) + _MISFIT_WEIGHT * misfit

    def discriminant(self) -> Discriminant:
        cache = self._cache
        with cache.lock:
            coefficients = self._coefficients()
            if cache.discriminant is None:
                cache.discriminant = Discriminant(self.sums, coefficients, self.few_rows)
            return cache.discriminant

    def solve(self) -> np.ndarray:
        """The coefficients, from the sums alone: the same bits whatever was predicted when."""
        with self._cache.lock:
            if self._cache.is_corrected or self._cache.pending:
                return self._factorise()[1]
            return self._coefficients()

    def _forget_few(self, rows: Rows, are_classes: bool) -> None:
        """Correct the last factorisation, and leave the large matrix uncopied."""
        sums = self.sums.with_gram(self.sums.gram)
        if not sums.gram.holds(rows.code, rows.weights, rows.slack):
            raise NeverLearnedError
        _subtract_targets(rows, self.sums, sums, are_classes)
        covariance, coefficients = self._covariance(inverted=False), self._coefficients()
        self._cache = _Cache()
        try:
            condition(coefficients, covariance, rows, sign=-1)
        except np.linalg.LinAlgError:
            raise NeverLearnedError from None
        sums.gram.add(rows.code, -rows.weights)
        self.sums, self._cache = sums, _Cache(coefficients, covariance, is_corrected=True)

    def _factorise(self) -> tuple[Covariance, np.ndarray]:
        factor = self.sums.gram.factor(self.ridge)
        coefficients = cho_solve((factor, True), self.sums.cross, check_finite=False)
        return Covariance(len(factor), self.ridge, factor), np.ascontiguousarray(coefficients)

    def _coefficients(self) -> np.ndarray:
        cache = self._cache
        with cache.lock:
            if cache.coefficients is None:
                cache.covariance, cache.coefficients = self._factorise()
            if cache.pending:
                self._covariance()
            return cache.coefficients

    def _covariance(self, *, inverted: bool = True) -> Covariance:
        """Bring the whole cache up to date."""
        cache = self._cache
        with cache.lock:
            # The cache is empty meanwhile, so an interruption cannot leave it half corrected.
            coefficients, covariance = cache.coefficients, cache.covariance
            pending, cache.pending, cache.n_pending = cache.pending, [], 0
            discriminant = cache.discriminant
            cache.coefficients = cache.covariance = cache.discriminant = None
            if coefficients is None or covariance is None:
                covariance, coefficients = self._factorise()
            if inverted:
                covariance.invert()
            if pending:
                cache.is_corrected, cache.residuals = True, None
                _, surprises = condition(coefficients, covariance, Rows.concatenate(pending))
                if discriminant is not None:
                    discriminant.add(surprises)
            cache.coefficients, cache.covariance = coefficients, covariance
            cache.discriminant = discriminant
            return covariance


def _subtract_targets(rows: Rows, before: Sums, sums: Sums, are_classes: bool) -> None:
    """Take `rows` out of all of `sums` but the Gram matrix."""
    sums.add_targets(rows.code, rows.targets, -rows.weights)
    require_possible_targets(before, sums, are_classes=are_classes, slack=rows.slack)


def _around_mean(outputs: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What centred targets would give: by linearity, the mean makes up the constant's shortfall."""
    mean = totals[..., :-1] / np.maximum(totals[..., -1:], np.finfo(float).tiny)
    return outputs[:, :-1] + mean * (1 - outputs[:, -1:])
