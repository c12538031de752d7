"""A DATA argument, as batches that an estimator accepts."""

from longhold.cli.sources.base import Needs, Part, Source
from longhold.cli.sources.opening import open_sources

__all__ = ["Needs", "Part", "Source", "open_sources"]
