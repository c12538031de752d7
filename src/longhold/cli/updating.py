"""Read, change and save a model file while no other command does."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from longhold.cli.terminal import counted, say
from longhold.estimators import Estimator
from longhold.files.replacing import sole_writer


def updating(model_path: Path) -> AbstractContextManager[None]:
    return sole_writer(model_path, lambda: say(f"Waiting for another update of {model_path}."))


def save(estimator: Estimator[Any], model_path: Path) -> None:
    estimator.save(model_path)
    say(f"Saved {model_path}, which has learned {counted(estimator.n_samples_seen_, 'row')}.")
