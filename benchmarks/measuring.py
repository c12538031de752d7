"""Timing, running the command line, and printing Markdown tables."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """Seconds. The first run may compile, so there must be several."""
    return min(timed(work)[1] for _ in range(repeats))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


class Run(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float


# A child's peak memory starts from its parent's, so the parent must be a small process.
_REPORT_PEAK = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def longhold(*arguments: object) -> Run:
    """Run the command in a fresh process. Linux gives the memory in KiB."""
    command = [sys.executable, "-m", "longhold", *map(str, arguments)]
    command = [sys.executable, "-c", _REPORT_PEAK, *command]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    *lines, last = done.stdout.splitlines()
    seconds, peak = last.split()
    return Run("\n".join(lines), float(seconds), int(peak) * 1024 / 1e6)


def accuracy_and_calibration(model: Any, X: Any, y: np.ndarray) -> list[str]:
    """The expected calibration error is over 15 equal bins of confidence."""
    probabilities = model.predict_proba(X)
    confidence, is_right = (
        probabilities.max(axis=1),
        model.classes_[probabilities.argmax(axis=1)] == y,
    )
    gaps = np.bincount(np.minimum(15 * confidence, 14).astype(int), is_right - confidence)
    return [f"{100 * is_right.mean():.2f}", f"{np.abs(gaps).sum() / len(y):.3f}"]


def heading(*names: str) -> None:
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def against(ours: float, theirs: float) -> str:
    """How many times as fast we are, from the two times."""
    ratio = theirs / ours
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 0.1 else f"{ratio:.1g}x"


def figures(values: Sequence[float], form: str) -> list[str]:
    return [format(value, form) for value in values]
