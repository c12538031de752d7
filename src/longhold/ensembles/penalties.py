"""Diversity from a penalty on agreement (Coop, 2013, §2.7.3 and §4.1).

In each member's gradient the ensemble counts as a constant.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from longhold.ensembles.estimates import estimate_of
from longhold.ensembles.members import Round
from longhold.ensembles.parts import CompiledDiversity, Diversity
from longhold.networks.settings import FRACTION
from longhold.records import record

LEAST_DEVIATION = 0.3  # the push away from the ensemble is inverse to it


@record
@dataclass(frozen=True)
class NegativeCorrelation(Diversity):
    """Add `strength` times the product of a member's and the others' departures from the mean."""

    strength: float = 0.9

    _constraints: ClassVar[dict[str, list[Any]]] = {"strength": FRACTION}

    def compile(self, memory: None) -> CompiledDiversity:
        return _NegativeCorrelation(float(self.strength))


class _NegativeCorrelation(NamedTuple):
    strength: float

    def diversify(self, round_: Round, target: np.ndarray) -> None:
        for member in range(len(round_.repeats)):
            for answer in range(len(target)):
                departure = round_.outputs[member, answer] - round_.mean[answer]
                round_.errors[member, answer] += self.strength * departure


@record
@dataclass(frozen=True)
class JensenShannon(Diversity):
    """A member's loss is `(1 - strength) * squared error - strength * sqrt(JSD)`.

    The divergence is between two Gaussians, the member's and the members' mean, with their mixture
    taken as Gaussian too. Each deviation is an estimate of the largest error, which only the
    squared error trains.
    """

    strength: float = 0.8

    first_estimate = 1.0  # a member that was pushed far off must not claim to be right

    _constraints: ClassVar[dict[str, list[Any]]] = {"strength": FRACTION}

    @property
    def estimates(self) -> tuple[str, bool]:
        return "largest", False

    def compile(self, memory: None) -> CompiledDiversity:
        return _JensenShannon(float(self.strength))


class _JensenShannon(NamedTuple):
    strength: float

    def diversify(self, round_: Round, target: np.ndarray) -> None:
        deviations, common = round_.shares, 0.0
        for member in range(len(deviations)):
            deviations[member] = max(estimate_of(round_, member, 0), LEAST_DEVIATION)
            common += deviations[member] / len(deviations)

        for member, own in enumerate(deviations):
            outputs, errors = round_.outputs[member], round_.errors[member]
            variance, divergence = (own**2 + common**2) / 2, 1e-12
            for answer in range(len(target)):
                of_mixture = variance + (outputs[answer] - round_.mean[answer]) ** 2 / 4
                divergence += math.log(of_mixture / (own * common)) / 2
            push = self.strength / (2 * math.sqrt(divergence))
            for answer in range(len(target)):
                departure = outputs[answer] - round_.mean[answer]
                slope = departure / (4 * variance + departure**2)
                errors[answer] = (1 - self.strength) * errors[answer] + push * slope
            errors[len(target)] *= 1 - self.strength
