"""Timing, running the command line, and printing Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """Seconds. The first run may compile, so there must be several."""
    return min(timed(work)[1] for _ in range(repeats))


class Run(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float


def longhold(*arguments: object) -> Run:
    """Run the command in a fresh process (Linux)."""
    command, start = [sys.executable, "-m", "longhold", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Run(output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def heading(*names: str) -> None:
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def figures(values: Sequence[float], form: str) -> list[str]:
    return [format(value, form) for value in values]
