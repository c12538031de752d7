"""A new model from its first files, and `longhold calibrate`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from longhold import text
from longhold.cli.describing import describe_inputs, task_of
from longhold.cli.methods import DEFAULT, method_of, new_estimator, size_of
from longhold.cli.sources import Needs, Source, open_sources
from longhold.cli.sources.images import ImageSource
from longhold.cli.targets import TargetSurvey, drop_unlabelled
from longhold.cli.terminal import say
from longhold.cli.updating import updating
from longhold.encoders import Encoder
from longhold.estimators import Calibration, Estimator, load
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.embedding import encoder_of
from longhold.estimators.texts import Texts
from longhold.expansions.tiles import limit_tiled_columns
from longhold.files.conventions import Conventions


class Request(NamedTuple):
    """The options that shape a model."""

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


def calibrate_files(
    model_path: Path, data: list[Path], request: Request, conventions: Conventions
) -> None:
    with updating(model_path):
        if model_path.exists() and load(model_path).n_samples_seen_:
            raise ValueError(f"{model_path} has learned rows, which would be lost; name a new file")
        with open_sources(data, request.needs(None), conventions) as sources:
            create(sources, request).save(model_path)
    say(f"Saved {model_path}, which has learned nothing yet. Give each site a copy to learn into.")


def create(sources: list[Source], request: Request) -> Estimator[Any]:
    """A first pass over all the files fixes the calibration and the task."""
    # What is past a limit is refused before the long pass, not after it.
    request.new_estimator(is_quantity=False)._recipe()
    if sources[0].categories and request.method in (None, DEFAULT):
        limit_tiled_columns(len(sources[0].inputs))

    survey = Survey(request)
    for source in sources:
        survey.add(source)
    return survey.new_model()


class Survey:
    """What a first pass finds out about the inputs and the target."""

    def __init__(self, request: Request) -> None:
        self._request, self._calibration = request, Calibration()
        self._target = TargetSurvey(request.task == "regression" if request.task else None)

    def add(self, source: Source) -> None:
        if isinstance(source, ImageSource):  # only the number of channels counts, so decode none
            self._calibration.add(np.zeros((1, 1, 1, 3)))
            return
        if self._request.encoder:
            self._calibration.expect(Texts.named(source.inputs))
        with source.reading("Calibrating") as parts:
            n_rows = 0
            for part in parts:
                drop_unlabelled(part, is_quantity=False)
                n_rows += len(part)
                if len(part):
                    self._target.add(part)
                    self._calibration.add(part.inputs())
            if not n_rows:
                raise ValueError("no row has a label")

    def joined(self, other: "Survey") -> "Survey":
        both = Survey(self._request)
        both._calibration = self._calibration.joined(other._calibration)
        both._target = self._target.joined(other._target)
        return both

    def new_model(self, announcement: str = "New model for") -> Estimator[Any]:
        request = self._request
        estimator = request.new_estimator(is_quantity=self._target.is_quantity())
        estimator.calibrate(self._calibration)
        estimator.model_.target_name = request.target
        hint = "" if request.task else " (--task changes that)"
        say(f"{announcement} {task_of(estimator)}{hint}.")
        say(f"Inputs: {describe_inputs(estimator.model_.learner.layout)}")
        return estimator


def follow_encoder(estimator: Estimator[Any], request: Request) -> bool:
    """Whether --encoder names the model's own encoder in a new place, which is then remembered."""
    encoder = encoder_of(estimator.model_.learner)
    if encoder is None or request.encoder is None or request.encoder.name == encoder.name:
        return False
    assert isinstance(estimator, DefaultEstimator)
    estimator.move_encoder(request.encoder.name)
    return True


def refuse_conflicts(estimator: Estimator[Any], request: Request) -> None:
    """A nightly job may repeat the options that created the model, but cannot change them."""
    model = estimator.model_
    layout = model.learner.layout
    named = isinstance(layout, Columns) and zip(layout.names or (), layout.kinds, strict=False)
    kinds = {text.fold(name): kind for name, kind in named or ()}

    def kinds_of(options: list[str]) -> set[Kind | None]:
        return {kinds.get(name) for name in text.split_names([*map(text.fold, options)], kinds)}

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
