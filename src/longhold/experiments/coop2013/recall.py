"""Not in the dissertation: a task that cannot be solved without memory.

The first step shows one of four cues. Two to five steps of noise follow, and then the cue is asked.
"""

import numpy as np

from longhold.experiments.coop2013.clusters import AXIS
from longhold.experiments.coop2013.methods import Table, Withdrawal
from longhold.experiments.reproduction import Experiment
from longhold.experiments.scenarios import Data
from longhold.networks import ElmanClassifier, RecurrentFELClassifier

_N_CUES = 4
_N_STEPS, _N_TESTS = 10_000, 1_000
_NOISE = 0.1
_FRACTIONS = (0, 0.25, 0.5, 0.75)


def draw_cues(data: None, seed: int) -> tuple[Data, Data]:
    rng = np.random.default_rng([seed, 1])

    def draw(n_sequences: int) -> Data:
        cues, lengths = np.arange(n_sequences) % _N_CUES, rng.integers(3, 7, n_sequences)
        steps, starts = rng.normal(0, _NOISE, (lengths.sum(), _N_CUES)), lengths.cumsum() - lengths
        steps[starts, cues] += 1
        return np.split(steps, starts[1:]), cues

    return draw(_N_STEPS), draw(_N_TESTS)


def _last_step_only(data: None, seed: int) -> tuple[Data, Data]:
    train, test = (([steps[-1:] for steps in X], y) for X, y in draw_cues(data, seed))
    return train, test


_table = Table(
    Withdrawal(draw_cues, (2, 3), _N_STEPS, _FRACTIONS), steps=[2.0**-k for k in range(6, 13)]
)
_blind = Table(Withdrawal(_last_step_only, (2, 3), _N_STEPS, _FRACTIONS))
_ELMAN = _table.paper("Elman", ElmanClassifier())

DELAYED_RECALL = Experiment(
    "Delayed recall of a cue, at default settings",
    AXIS,
    _FRACTIONS,
    [
        _blind.paper("Elman, shown only the last step", ElmanClassifier()),
        _table.paper("Elman, truncation=1", ElmanClassifier(truncation=1)),
        _ELMAN,
        _table.at_best_step(_ELMAN),
        _table.paper("Recurrent FEL, truncation=1", RecurrentFELClassifier(truncation=1)),
        _table.paper("Recurrent FEL", RecurrentFELClassifier()),
    ],
    n_runs=20,
)
