"""The `longhold` command. Results go to standard output, and all else to standard error."""

from longhold.cli.commands import app

__all__ = ["app"]
