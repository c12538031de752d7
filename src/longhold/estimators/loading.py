"""Open a model file."""

import os
from pathlib import Path
from typing import Any

from longhold.estimators.classifier import Classifier
from longhold.estimators.regressor import Regressor
from longhold.estimators.storage import from_document
from longhold.files.archive import read_archive

_ESTIMATORS = {"classifier": Classifier, "regressor": Regressor}


def load(path: str | os.PathLike[str]) -> Classifier | Regressor:
    """Read a model that `save` or the command line wrote. No code in the file is run."""
    return read_archive(Path(path), _build)


def _build(document: dict[str, Any]) -> Classifier | Regressor:
    estimator = _ESTIMATORS[document["estimator"]](**from_document(document["settings"]))
    estimator.model_ = from_document(document["model"])
    return estimator
