"""The `longhold` command. Results go to standard output, and all else to standard error."""

import atexit
import gc

from longhold.cli.commands import app

__all__ = ["app", "main"]

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    """Run `app` as a process of its own.

    Searching the libraries' objects for garbage, during the imports and again on the way out,
    would take a third of a small command's time.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    app(prog_name="longhold")
