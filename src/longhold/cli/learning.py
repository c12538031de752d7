"""`longhold learn`."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from longhold import text
from longhold.cli.describing import describe_inputs, task_of
from longhold.cli.scoring import headline, score_source
from longhold.cli.sources import Needs, Source, open_source
from longhold.cli.sources.images import ImageSource
from longhold.cli.targets import TargetReader, TargetSurvey
from longhold.cli.terminal import report, say
from longhold.estimators import (
    BaseClassifier,
    Classifier,
    Estimator,
    Regressor,
    load,
)
from longhold.estimators.calibration import Calibration
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.files.spellings import Conventions


class Request(NamedTuple):
    target: str | None
    drift: bool
    task: str | None
    size: int | None
    class_weight: list[str]
    ignore: list[str]
    categories: list[str]


def learn_files(
    model_path: Path, data: list[Path], request: Request, conventions: Conventions
) -> None:
    """Nothing is saved unless every file was learned."""
    real_path = model_path.resolve()
    if not real_path.parent.is_dir():
        raise ValueError(f"cannot write {model_path}: there is no folder {real_path.parent}")
    class_weight = _parse_class_weight(request.class_weight)

    # Two commands that update one model take turns, so both count.
    with FileLock(real_path.with_name(f".{real_path.name}.lock")), ExitStack() as cleanup:
        estimator = load(model_path) if model_path.exists() else None
        if estimator is not None:
            _refuse_conflicts(estimator, request)
        layout = estimator.model_.learner.layout if estimator else None
        target = request.target or (estimator.model_.target_name if estimator else None)
        needs = Needs(layout, target, True, ignore=request.ignore, categories=request.categories)
        sources = [open_source(data[0], needs, conventions, cleanup)]
        if estimator is None:
            needs = needs._replace(inputs=sources[0].inputs)
        sources += [open_source(path, needs, conventions, cleanup) for path in data[1:]]
        estimator = estimator or _create(sources, request)
        estimator.model_.target_name = target
        if class_weight and not isinstance(estimator, BaseClassifier):
            raise ValueError("--class-weight needs classes, and this target is a quantity")

        targets = TargetReader(estimator)
        for source in sources:
            _learn_source(estimator, source, targets)
        if isinstance(class_weight, dict):
            class_weight = {
                _known_label(estimator, targets, name): weight
                for name, weight in class_weight.items()
            }
        if class_weight:
            estimator.set_params(class_weight=class_weight)
        estimator.save(model_path)
    say(f"Saved {model_path}, which has learned {estimator.n_samples_seen_:,} rows.")


def _learn_source(estimator: Estimator[Any], source: Source, targets: TargetReader) -> None:
    if estimator.n_samples_seen_:
        summary = score_source(estimator, source, targets)
        report(f"{source.name}: {headline(summary)} before learning")
    with source.reading("Learning") as parts:
        for part in parts:
            estimator.partial_fit(part.X, targets.read(part))


def _create(sources: list[Source], request: Request) -> Estimator[Any]:
    """A first pass over all the files fixes the calibration and the task."""
    calibration, survey = Calibration(), TargetSurvey()
    for source in sources:
        if isinstance(source, ImageSource) != isinstance(sources[0], ImageSource):
            raise ValueError(f"{source.name}: one model cannot learn both tables and images")
        if isinstance(source, ImageSource):  # only the number of channels counts, so decode none
            calibration.add(np.zeros((1, 1, 1, 3)))
            continue
        with source.reading("Calibrating") as parts:
            for part in parts:
                calibration.add(part.X)
                survey.add(part)

    is_quantity = request.task == "regression" if request.task else survey.is_quantity()
    estimator = (Regressor if is_quantity else Classifier)(drift=request.drift, size=request.size)
    estimator.calibrate(calibration)
    say(
        f"New model for {task_of(estimator)}" + ("." if request.task else " (--task changes that).")
    )
    say(f"Inputs: {describe_inputs(estimator.model_.learner.layout)}")
    return estimator


def _refuse_conflicts(estimator: Estimator[Any], request: Request) -> None:
    """A nightly job may repeat the options that created the model, but cannot change them."""
    model = estimator.model_
    layout = model.learner.layout
    named = isinstance(layout, Columns) and zip(layout.names or (), layout.kinds, strict=False)
    kinds = {text.fold(name): kind for name, kind in named or ()}

    def kinds_of(options: list[str]) -> set[Kind | None]:
        return {kinds.get(name) for name in text.split_names([*map(text.fold, options)], kinds)}

    remembered = model.target_name or request.target or ""
    conflicts = {
        "--drift": request.drift and not model.learner.recipe.drift,
        "--task": request.task not in (None, task_of(estimator)),
        "--size": request.size not in (None, getattr(estimator, "size", None)),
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


def _parse_class_weight(options: list[str]) -> dict[str, float] | str:
    if options == ["balanced"]:
        return "balanced"
    weights = {}
    for pair in _pairs(options):
        label, _, weight = pair.rpartition("=")
        if not label or not weight.strip().replace(".", "", 1).isdecimal():
            raise ValueError(f"--class-weight takes balanced or LABEL=WEIGHT, not {pair!r}")
        weights[label] = float(weight)
    return weights


def _pairs(options: list[str]) -> Iterator[str]:
    for option in options:
        pieces = option.split(",")
        yield from pieces if all("=" in piece for piece in pieces) else [option]


def _known_label(estimator: BaseClassifier, targets: TargetReader, name: str) -> Any:
    label = targets.label_for(name)
    if label not in estimator.model_.targets.position:
        say(f"--class-weight names {name!r}, a class that the model has not met yet.")
    return label
