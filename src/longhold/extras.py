"""What to tell a user who lacks an optional library."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ModuleNotFoundError):
    """The message says what to install."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of what `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {(error.name or extra).partition('.')[0]}, which Longhold's {extra} extra "
            f'installs: run pip install ".[{extra}]" in a clone of Longhold',
            name=error.name,
        ) from error
