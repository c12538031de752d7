"""Spread work that releases the GIL over the cores."""

import operator
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so the controller finds it)
from threadpoolctl import ThreadpoolController

Task = Callable[[], object]

# BLAS's thread count is global: two callers that both saved and restored it could leave it at 1.
_one_caller_at_a_time = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _thread_count() -> int:
    """As many as BLAS may use, so `OMP_NUM_THREADS` and `threadpool_limits` govern both."""
    return min((pool["num_threads"] for pool in _blas().info()), default=os.cpu_count() or 1)


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into runs of at most `step`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def for_each_slice(work: Callable[[slice], object], length: int, step: int) -> None:
    """Call `work` on each of `slices(length, step)`, in threads when there are several."""
    if length <= step:
        work(slice(0, length))
    else:
        run_together([partial(work, part) for part in slices(length, step)])


def run_together(tasks: Iterable[Task]) -> None:
    """They start in order, so put the longest first. None may start threads of its own."""
    with (
        _one_caller_at_a_time,
        ThreadPoolExecutor(_thread_count()) as pool,
        _blas().limit(limits=1),
    ):
        list(pool.map(operator.call, tasks))
