"""Messages, tables and progress. Users' text is never read as markup or as control codes."""

import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import typer

from longhold.extras import MissingExtraError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_THAT_ARE_LONG = 1.0
_WIDTH_OF_A_FILE = 200
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def printable(value: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def report(line: str) -> None:
    typer.echo(printable(line))


def say(message: str) -> None:
    if (messages := _collected.get()) is not None:
        messages.append(message)
    else:
        typer.echo(printable(message), err=True)


@contextmanager
def collecting_messages() -> Iterator[list[str]]:
    """For work in another process, whose standard error the user would not see."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def listing(values: Sequence[object], most: int = 12) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(str, values[:most])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console  # Rich is slow to import, and most runs draw nothing
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else _WIDTH_OF_A_FILE
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances it. It appears only on a terminal, and if work is long."""
    if not sys.stderr.isatty():
        yield lambda n_steps: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    progress = Progress(
        "{task.description}",
        *Progress.get_default_columns()[1:],
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = progress.add_task(description, total=total)
    due = time.monotonic() + _SECONDS_THAT_ARE_LONG

    def advance(n_steps: int) -> None:
        progress.advance(task, n_steps)
        if time.monotonic() >= due:
            progress.start()

    try:
        yield advance
    finally:
        if progress.live.is_started:
            progress.stop()


@contextmanager
def one_message_on_error() -> Iterator[None]:
    try:
        with _tidy_on_termination():
            yield
    except BrokenPipeError:
        raise  # the reader has left, and Typer ends quietly
    except (ValueError, OSError, MemoryError, MissingExtraError) as error:
        if isinstance(error, OSError) and error.filename:
            say(f"error: {error.filename}: {error.strerror}")
        elif isinstance(error, MemoryError):
            say("error: out of memory" + (f" ({error})" if str(error) else ""))
        else:
            say(f"error: {error}")
        raise typer.Exit(1) from None


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """Let a scheduler's time limit remove working files on its way out, as Ctrl-C does."""
    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, previous)
        yield
