"""`longhold forget`."""

from pathlib import Path
from typing import Any

from longhold.cli.examples import Examples
from longhold.cli.sources import Needs, open_sources
from longhold.cli.targets import TargetReader
from longhold.cli.updating import save, updating
from longhold.estimators import load
from longhold.estimators.forgetting import exact_readout, forget_batches
from longhold.estimators.model import Model
from longhold.files.conventions import Conventions


def forget_files(
    model_path: Path, data: list[Path], target: str | None, again: bool, conventions: Conventions
) -> None:
    """Nothing is saved unless every file was forgotten."""
    with updating(model_path):
        estimator = load(model_path)
        before = estimator.model_
        exact_readout(before.learner, "forget")
        needs = Needs.of(before, target, is_labelled=True)
        with open_sources(data, needs, conventions) as sources:
            targets = TargetReader(estimator)
            for source in sources:
                examples = Examples(source, before.learner, targets)
                estimator.model_ = _without(estimator.model_, examples, again)
        if estimator.model_ is not before:
            save(estimator, model_path)


def _without(model: Model[Any], examples: Examples, again: bool) -> Model[Any]:
    plan = examples.plan_forgetting(model, examples.trace(), again)
    if not plan.n_rows:
        return model
    with examples.reading("Forgetting", plan.selection) as batches:
        model = forget_batches(model, ((batch.X, batch.y, None) for batch in batches))
    model.ledger = plan.ledger if model.learner.n_rows else plan.ledger.all_forgotten()
    return model
