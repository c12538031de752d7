"""Diversity from giving the members different rows (Coop, 2013, §2.7.1, §2.7.2 and §4.4)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from longhold.compiling import inlined, kernel
from longhold.ensembles.members import Round, favourite
from longhold.ensembles.parts import CompiledDiversity, Diversity, Setting
from longhold.networks.draws import Clock
from longhold.networks.settings import COUNT
from longhold.records import record

_MOST_BOOST = 20.0
NEEDS_CODES = "coding efficiency needs members with a fixed layer, and a perceptron has none"


@record
@dataclass(frozen=True)
class RandomWeights(Diversity):
    """Every member learns every row. They differ only in their random start, as they always do."""


@record
@dataclass(frozen=True)
class KFold(Diversity):
    """Each row falls at random in one member's fold, and all the others learn it."""

    def repeats(self, clock: Clock, n_rows: int, n_members: int) -> np.ndarray:
        folds = (clock.uniform(clock.ticks(n_rows), 1) * n_members).astype(int)
        return (folds != np.arange(n_members)).astype(float)


@record
@dataclass(frozen=True)
class Rotation(Diversity):
    """`n_trained` members learn each row, in turns. It is the control for `EfficiencyExtremes`."""

    n_trained: int = 2

    _constraints: ClassVar[dict[str, list[Any]]] = {"n_trained": COUNT}

    def objection(self, setting: Setting) -> str | None:
        if self.n_trained > setting.n_members:
            return f"{self.n_trained} of {setting.n_members} members cannot be trained"
        return None

    def repeats(self, clock: Clock, n_rows: int, n_members: int) -> np.ndarray:
        places = np.arange(n_members) - self.n_trained * clock.ticks(n_rows)[:, None]
        return (places % n_members < self.n_trained).astype(float)


@record
@dataclass(frozen=True)
class Bagging(Diversity):
    """Each member learns each row a Poisson(1) number of times (Oza and Russell, 2001)."""

    def repeats(self, clock: Clock, n_rows: int, n_members: int) -> np.ndarray:
        return _poisson_of_each(clock.uniform(clock.ticks(n_rows), n_members))


@record
@dataclass(frozen=True)
class Boosting(Diversity):
    """As `Bagging`, but a row counts for more after each member that gets it wrong.

    A quantity is wrong when its squared error is above that member's average.
    """

    def first_memory(self, setting: Setting, rng: np.random.Generator) -> "BoostingTallies":
        right, wrong, squared_errors = np.zeros((3, setting.n_members))
        return BoostingTallies(right, wrong, squared_errors, setting.has_classes)

    def repeats(self, clock: Clock, n_rows: int, n_members: int) -> np.ndarray:
        return clock.uniform(clock.ticks(n_rows), n_members)  # `diversify` makes counts of these

    def compile(self, memory: "BoostingTallies") -> CompiledDiversity:
        return memory


@record
class BoostingTallies(NamedTuple):
    right: np.ndarray  # (members,) sums of the rows' boosts
    wrong: np.ndarray
    squared_errors: np.ndarray
    has_classes: bool

    def diversify(self, round_: Round, target: np.ndarray) -> None:
        boost = 1.0
        for member in range(len(round_.repeats)):
            round_.repeats[member] = _poisson(round_.repeats[member], boost)
            squared_error = 0.0
            for answer in range(len(target)):
                squared_error += round_.errors[member, answer] ** 2
            total = self.right[member] + self.wrong[member] + boost
            self.squared_errors[member] += boost * squared_error
            if self.has_classes:
                is_right = target[favourite(round_, member)] > 0
            else:
                is_right = squared_error * total <= self.squared_errors[member]
            tally = self.right if is_right else self.wrong
            tally[member] += boost
            boost = min(boost * total / (2 * tally[member]), _MOST_BOOST)


@record
@dataclass(frozen=True)
class EfficiencyExtremes(Diversity):
    """Only the members whose codes hold the row best and worst learn it."""

    def objection(self, setting: Setting) -> str | None:
        return None if setting.has_codes else NEEDS_CODES

    def compile(self, memory: None) -> CompiledDiversity:
        return _Extremes()


class _Extremes(NamedTuple):
    unused: int = 0

    def diversify(self, round_: Round, target: np.ndarray) -> None:
        best = worst = 0
        for member, efficiency in enumerate(round_.efficiencies):
            best = member if efficiency > round_.efficiencies[best] else best
            worst = member if efficiency <= round_.efficiencies[worst] else worst
            round_.repeats[member] = 0
        round_.repeats[best] = round_.repeats[worst] = 1


@inlined
def _poisson(uniform: float, mean: float) -> int:
    """The inverse of the cumulative distribution."""
    count, probability = 0, math.exp(-mean)
    while uniform > probability > 0:
        count, uniform = count + 1, uniform - probability
        probability *= mean / count
    return count


@kernel
def _poisson_of_each(uniforms: np.ndarray) -> np.ndarray:
    counts = [float(_poisson(uniform, 1.0)) for uniform in uniforms.ravel()]
    return np.array(counts).reshape(uniforms.shape)
