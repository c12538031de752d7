"""Members' estimates of their own errors, learned as further outputs (Coop, 2013, §4.2)."""

import numpy as np

from longhold.compiling import inlined
from longhold.ensembles.members import Round

NONE, SQUARED, LARGEST, EACH = range(4)
KINDS = {None: NONE, "squared": SQUARED, "largest": LARGEST, "each": EACH}
LEAST_ESTIMATE = 0.02  # a linear output can fall to 0 or below, and an error cannot


@inlined
def estimate_of(round_: Round, member: int, answer: int) -> float:
    place = len(round_.combined) + (answer if round_.estimates == EACH else 0)
    return round_.first_estimate + round_.outputs[member + round_.separate, place]


@inlined
def set_errors(round_: Round, target: np.ndarray) -> None:
    """Plain squared error, for each member's answers and for its estimates of their errors."""
    n_answers = len(target)
    for member in range(len(round_.repeats)):
        errors, estimator_errors = round_.errors[member], round_.errors[member + round_.separate]
        squared = largest = 0.0
        for answer in range(n_answers):
            errors[answer] = error = target[answer] - round_.outputs[member, answer]
            squared, largest = squared + error**2 / 2, max(largest, abs(error))
            if round_.estimates == EACH:
                estimator_errors[n_answers + answer] = abs(error) - estimate_of(
                    round_, member, answer
                )
        if round_.estimates in (SQUARED, LARGEST):
            actual = squared if round_.estimates == SQUARED else largest
            estimator_errors[n_answers] = actual - estimate_of(round_, member, 0)
