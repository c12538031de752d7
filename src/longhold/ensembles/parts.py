"""What a way to diversify and a way to combine have to offer."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from longhold.compiling import expose_methods
from longhold.ensembles.members import Round
from longhold.networks.draws import Clock
from longhold.networks.settings import Checked


class CompiledDiversity(Protocol):
    def diversify(self, round_: Round, target: np.ndarray) -> None:
        """Change the members' `errors` or `repeats`."""


class CompiledCombiner(Protocol):
    def combine(self, round_: Round) -> None:
        """Set `combined`."""

    def observe(self, round_: Round, target: np.ndarray) -> None:
        """Learn from the row."""


expose_methods(CompiledDiversity)
expose_methods(CompiledCombiner)


class Setting(NamedTuple):
    """What a part is asked to work with."""

    n_members: int
    has_classes: bool
    has_codes: bool  # whether the members have a fixed layer


class Part(Checked):
    """It holds settings only. What it learns is its *memory*, which kernels change in place."""

    def objection(self, setting: Setting) -> str | None:
        """Why it cannot work, if it cannot."""
        return None

    @property
    def estimates(self) -> tuple[str, bool] | None:
        """The error estimate that it needs, and whether a separate network makes it."""
        return None

    def first_memory(self, setting: Setting, rng: np.random.Generator) -> Any:
        return None


class Diversity(Part):
    first_estimate = 0.0  # of a member's error, before it has learned any

    def repeats(self, clock: Clock, n_rows: int, n_members: int) -> np.ndarray:
        """(rows, members) how often each member learns each row, before `diversify`."""
        return np.ones((n_rows, n_members))

    def compile(self, memory: Any) -> CompiledDiversity:
        return _LeaveAlone()


class Combiner(Part):
    def compile(self, memory: Any) -> CompiledCombiner:
        raise NotImplementedError

    def refuse_divergence(self, memory: Any, limit: float) -> None:
        pass


class _LeaveAlone(NamedTuple):
    unused: int = 0  # Numba cannot call a method of an empty tuple

    def diversify(self, round_: Round, target: np.ndarray) -> None:
        pass
