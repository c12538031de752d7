"""Open a model file."""

import os
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier

from longhold.estimators.base import Estimator
from longhold.estimators.labels import Labels
from longhold.estimators.storage import from_document, record_named
from longhold.files.archive import read_archive
from longhold.records import Sizes


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or the command line wrote. No code in the file is run."""
    return read_archive(Path(path), _build)


def _build(document: dict[str, Any]) -> Estimator[Any]:
    kind = record_named(document["estimator"])
    if not issubclass(kind, Estimator):
        raise ValueError(f"a {kind.__name__} is not an estimator")
    estimator = kind(**from_document(document["settings"], Sizes()))
    estimator.model_ = from_document(document["model"], Sizes())
    if isinstance(estimator.model_.targets, Labels) != is_classifier(estimator):
        raise ValueError(f"it does not hold the targets of a {kind.__name__}")
    return estimator
