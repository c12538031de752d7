"""Scenarios and measures of forgetting, and the papers' experiments."""

from longhold.experiments.measures import accuracy_matrix, forgetting, mean_accuracy, replay
from longhold.experiments.scenarios import (
    Scenario,
    classes_added,
    classes_withdrawn,
    recurring_regimes,
)

__all__ = [
    "Scenario",
    "accuracy_matrix",
    "classes_added",
    "classes_withdrawn",
    "forgetting",
    "mean_accuracy",
    "recurring_regimes",
    "replay",
]
