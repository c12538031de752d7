"""Ways to weigh the members' outputs (Coop, 2013, §2.8, §4.2 and §4.4)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils._param_validation import StrOptions

from longhold.compiling import inlined
from longhold.ensembles.estimates import LEAST_ESTIMATE, estimate_of
from longhold.ensembles.members import Round, blend, favourite
from longhold.ensembles.parts import Combiner, CompiledCombiner, Setting
from longhold.ensembles.sampling import NEEDS_CODES
from longhold.expansions.cholesky import append_row, dot, solve_lower, solve_upper
from longhold.networks.settings import FRACTION, POSITIVE
from longhold.records import record

_TIE_BREAK = 1e-3  # of a vote


@record
@dataclass(frozen=True)
class Mean(Combiner):
    """The mean of the members' outputs, or their weighted mean if `weights` has one for each."""

    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.weights is not None:
            weights = np.asarray(self.weights, float)
            if weights.ndim != 1 or (weights < 0).any() or not 0 < weights.sum() < math.inf:
                raise ValueError(f"weights must be 0 or more, and not all 0: {self.weights!r}")
            object.__setattr__(self, "weights", tuple(weights.tolist()))

    def objection(self, setting: Setting) -> str | None:
        if self.weights is not None and len(self.weights) != setting.n_members:
            return f"there are {len(self.weights)} weights for {setting.n_members} members"
        return None

    def first_memory(self, setting: Setting, rng: np.random.Generator) -> np.ndarray:
        return np.array(self.weights or np.ones(setting.n_members))

    def compile(self, memory: np.ndarray) -> CompiledCombiner:
        return _Mean(memory)


class _Mean(NamedTuple):
    weights: np.ndarray

    def combine(self, round_: Round) -> None:
        _blend_all(round_, self.weights)

    def observe(self, round_: Round, target: np.ndarray) -> None:
        pass


@record
@dataclass(frozen=True)
class Vote(Combiner):
    """The class that most members put first. The mean breaks a tie."""

    def objection(self, setting: Setting) -> str | None:
        return None if setting.has_classes else "a vote needs classes, and a quantity has none"

    def compile(self, memory: None) -> CompiledCombiner:
        return _Vote(_TIE_BREAK)


class _Vote(NamedTuple):
    tie_break: float

    def combine(self, round_: Round) -> None:
        vote = 1 / len(round_.shares)
        for answer in range(len(round_.combined)):
            round_.combined[answer] = self.tie_break * vote * round_.mean[answer]
        for member in range(len(round_.shares)):
            round_.combined[favourite(round_, member)] += vote

    def observe(self, round_: Round, target: np.ndarray) -> None:
        pass


@record
@dataclass(frozen=True)
class Generalised(Combiner):
    """The weights with the least squared error lately (Perrone and Cooper, 1993).

    Past errors fade by `discount` with each row. `ridge`, relative to their size, draws the
    weights towards equal ones, which keeps them stable among members that are nearly alike.
    """

    discount: float = 0.999
    ridge: float = 0.01

    _constraints: ClassVar[dict[str, list[Any]]] = {"discount": FRACTION, "ridge": POSITIVE}

    def first_memory(self, setting: Setting, rng: np.random.Generator) -> np.ndarray:
        return np.zeros((setting.n_members, setting.n_members))

    def compile(self, memory: np.ndarray) -> CompiledCombiner:
        return _Generalised(memory, np.zeros_like(memory), float(self.discount), float(self.ridge))


class _Generalised(NamedTuple):
    products: np.ndarray  # of the members' errors; the lower triangle
    factor: np.ndarray
    discount: float
    ridge: float

    def combine(self, round_: Round) -> None:
        n_members, size = len(round_.shares), 1e-30
        for member in range(n_members):
            size += self.products[member, member] / n_members
        for member in range(n_members):
            for other in range(member + 1):
                self.factor[member, other] = self.products[member, other] / size
            self.factor[member, member] += self.ridge
            append_row(self.factor, member)
            round_.shares[member] = 1
        solve_lower(self.factor, n_members, round_.shares)
        solve_upper(self.factor, n_members, round_.shares)
        _blend_all(round_, round_.shares)

    def observe(self, round_: Round, target: np.ndarray) -> None:
        for member in range(len(round_.shares)):
            for other in range(member + 1):
                product = dot(round_.errors[member], round_.errors[other], len(target))
                self.products[member, other] = (
                    self.discount * self.products[member, other] + product
                )


@record
@dataclass(frozen=True)
class EstimatedError(Combiner):
    """Each member learns to estimate its own error on a row, and counts for less if that is large.

    Parameters
    ----------
    of : {"largest", "squared", "each"}
        The largest absolute error, half the squared error, or each output's absolute error.
    separate : bool
        Whether a second network makes the estimate, and not a further output.
    temperature : float, optional
        Weights are `exp(-estimate / temperature)`, or with None, `1 / estimate`.
    """

    of: str = "largest"
    separate: bool = False
    temperature: float | None = None

    _constraints: ClassVar[dict[str, list[Any]]] = {
        "of": [StrOptions({"largest", "squared", "each"})],
        "separate": ["boolean"],
        "temperature": [*POSITIVE, None],
    }

    @property
    def estimates(self) -> tuple[str, bool]:
        return self.of, bool(self.separate)

    def compile(self, memory: None) -> CompiledCombiner:
        return _EstimatedError(float(self.temperature or 0))


class _EstimatedError(NamedTuple):
    temperature: float

    def combine(self, round_: Round) -> None:
        shares = round_.shares
        for answer in range(len(round_.combined)):
            least = np.inf
            for member in range(len(shares)):
                shares[member] = estimate_of(round_, member, answer)
                least = min(least, shares[member])
            for member in range(len(shares)):
                if self.temperature:
                    shares[member] = math.exp((least - shares[member]) / self.temperature)
                else:
                    shares[member] = 1 / max(shares[member], LEAST_ESTIMATE)
            round_.combined[answer] = blend(round_, shares, answer)

    def observe(self, round_: Round, target: np.ndarray) -> None:
        pass


@record
@dataclass(frozen=True)
class CodingEfficiency(Combiner):
    """Weigh each member by how well its code holds the row.

    For the trigger that is the sum of the fired units' absolute responses. For feature-sign it is
    the length of the code's reconstruction.
    """

    def objection(self, setting: Setting) -> str | None:
        return None if setting.has_codes else NEEDS_CODES

    def compile(self, memory: None) -> CompiledCombiner:
        return _CodingEfficiency()


class _CodingEfficiency(NamedTuple):
    unused: int = 0

    def combine(self, round_: Round) -> None:
        _blend_all(round_, round_.efficiencies)

    def observe(self, round_: Round, target: np.ndarray) -> None:
        pass


@inlined
def _blend_all(round_: Round, shares: np.ndarray) -> None:
    for answer in range(len(round_.combined)):
        round_.combined[answer] = blend(round_, shares, answer)
