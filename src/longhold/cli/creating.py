"""A new model from its first files, and `longhold calibrate`."""

from pathlib import Path
from typing import Any

import numpy as np

from longhold.cli.describing import describe_inputs, task_of
from longhold.cli.methods import DEFAULT
from longhold.cli.requests import Request
from longhold.cli.sources import Source, open_sources
from longhold.cli.sources.images import ImageSource
from longhold.cli.targets import TargetSurvey, drop_unlabelled
from longhold.cli.terminal import say
from longhold.cli.updating import updating
from longhold.estimators import Calibration, Estimator, load
from longhold.estimators.texts import Texts
from longhold.expansions.tiles import limit_tiled_columns
from longhold.files.conventions import Conventions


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
