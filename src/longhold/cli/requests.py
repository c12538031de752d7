"""The options that shape a model, which a later `learn` may repeat but not change."""

from typing import Any, NamedTuple

from longhold import text
from longhold.cli.describing import task_of
from longhold.cli.methods import DEFAULT, method_of, new_estimator, size_of
from longhold.cli.sources import Needs
from longhold.encoders import Encoder
from longhold.estimators import Estimator
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.embedding import encoder_of
from longhold.files.column_names import split_names


class Request(NamedTuple):
    target: str | None
    drift: bool
    task: str | None
    size: int | None
    ignore: list[str]
    categories: list[str]
    method: str | None = None
    encoder: Encoder | None = None

    def with_encoder(self, name: str | None) -> "Request":
        return self._replace(encoder=None if name is None else Encoder.open(name))

    def new_estimator(self, *, is_quantity: bool) -> Estimator[Any]:
        estimator = new_estimator(self.method or DEFAULT, is_quantity, self.size, self.drift)
        if self.encoder and not isinstance(estimator, DefaultEstimator):
            raise ValueError("--encoder is for the default method")
        return estimator.set_params(encoder=self.encoder) if self.encoder else estimator

    def needs(self, estimator: Estimator[Any] | None) -> Needs:
        needs = (
            Needs.of(estimator.model_, self.target)
            if estimator
            else Needs(None, self.target, encoder=self.encoder)
        )
        return needs._replace(is_labelled=True, ignore=self.ignore, categories=self.categories)


def follow_encoder(estimator: Estimator[Any], request: Request) -> bool:
    """Whether --encoder names the model's own encoder in a new place, which is then remembered."""
    encoder = encoder_of(estimator.model_.learner)
    if encoder is None or request.encoder is None or request.encoder.name == encoder.name:
        return False
    assert isinstance(estimator, DefaultEstimator)
    estimator.move_encoder(request.encoder.name)
    return True


def refuse_conflicts(estimator: Estimator[Any], request: Request) -> None:
    model = estimator.model_
    layout = model.learner.layout
    named = isinstance(layout, Columns) and zip(layout.names or (), layout.kinds, strict=False)
    kinds = {text.fold(name): kind for name, kind in named or ()}

    def kinds_of(options: list[str]) -> set[Kind | None]:
        return {kinds.get(name) for name in split_names([*map(text.fold, options)], kinds)}

    remembered = model.target_name or request.target or ""
    conflicts = {
        "--drift": request.drift and not getattr(estimator, "drift", False),
        "--task": request.task not in (None, task_of(estimator)),
        "--size": request.size not in (None, size_of(estimator)),
        "--method": request.method not in (None, method_of(estimator)),
        "--encoder": request.encoder and not encoder_of(model.learner),
        "--target": text.fold(request.target or remembered) != text.fold(remembered),
        "--ignore": kinds_of(request.ignore) & set(Kind),
        "--category": kinds_of(request.categories) & {Kind.NUMBER, Kind.DATE},
    }
    for option, differs in conflicts.items():
        if differs:
            raise ValueError(
                f"{option} differs from how this model was created (see `longhold info`); "
                "leave it out, or learn into a new file"
            )
