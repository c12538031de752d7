"""Add up many parts on a Dask cluster, with one running total for each worker.

A total lives in its worker's process and not in Dask's graph, so it is never copied or moved until
the end. Dask may run a task twice, and a worker may die with its total. So each total lists the
parts in it: totals that overlap are not both kept, and what is missing at the end is done again.
"""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from longhold.errors import RowError
from longhold.extras import needs_extra

with needs_extra("dask"):
    import dask
    import distributed

Total = TypeVar("Total")

_MAX_ROUNDS = 10
_SECONDS_TO_CONNECT = 10


class _Job(NamedTuple):
    name: str
    start: Callable[[], Any]
    add: Callable[[Any, Any], object]


@dataclass
class _Share(Generic[Total]):
    total: Total | None = None
    parts: set[int] = field(default_factory=set)


_shares: dict[str, tuple[threading.Lock, _Share[Any]]] = {}


def accumulate(
    parts: Sequence[Any],
    start: Callable[[], Total],
    add: Callable[[Total, Any], object],
    join: Callable[[Total, Total], Total],
    client: Any = None,
) -> Total:
    """The total of `parts`, which may be delayed. `add` works in place, and `join` must not."""
    client = client or _current_client()
    share: _Share[Total] = _Share()
    for _ in range(_MAX_ROUNDS):
        job = _Job(uuid.uuid4().hex, start, add)
        shared = dask.delayed(job, name=f"job-{job.name}", traverse=False)
        missing = sorted(set(range(len(parts))) - share.parts)
        tasks = [dask.delayed(_add)(shared, number, parts[number]) for number in missing]
        new = _run_here(job, tasks) if client is None else _run_on(client, job, tasks, join)
        share = _join(join, share, new)
        if share.total is not None and len(share.parts) == len(parts):
            return share.total
    raise OSError(f"workers were lost in each of {_MAX_ROUNDS} attempts")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise ValueError(f"no Dask scheduler answers at {address}") from error
    with closing(client):
        try:
            yield client
        except distributed.KilledWorker as error:
            raise ValueError(
                "one task has killed several workers; have they the memory?"
            ) from error


def _current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def _run_here(job: _Job, tasks: list[Any]) -> _Share[Any]:
    try:
        dask.compute(*tasks, scheduler="synchronous")
        return _hand_over(job.name)
    finally:
        _discard(job.name)


def _run_on(client: Any, job: _Job, tasks: list[Any], join: Callable[..., Any]) -> _Share[Any]:
    futures = client.compute(tasks)
    try:
        shares = [
            client.submit(
                _hand_over, job.name, workers=[worker], allow_other_workers=True, pure=False
            )
            for worker in sorted(set(client.gather(futures)))
        ]
        while len(shares) > 1:
            shares = [*shares[2:], client.submit(_join, join, *shares[:2], pure=False)]
        return shares[0].result()
    finally:
        client.cancel(futures)
        client.run(_discard, job.name, on_error="ignore")


def _add(job: _Job, number: int, part: Any) -> str | None:
    """Returns the address of the worker that now holds the part."""
    try:
        worker = distributed.get_worker()
    except ValueError:
        worker = None
    lock, share = _shares.setdefault(job.name, (threading.Lock(), _Share()))
    # A worker's tasks take turns, and each has all of its threads.
    with lock, threadpool_limits(worker.state.nthreads) if worker else nullcontext():
        if number not in share.parts:
            total, parts = job.start() if share.total is None else share.total, share.parts
            share.total, share.parts = None, set()  # lost, should this fail halfway and be retried
            try:
                job.add(total, part)
            except RowError as error:
                raise ValueError(f"partition {number}, {error}") from None
            share.total, share.parts = total, parts | {number}
    return worker.address if worker else None


def _hand_over(name: str) -> _Share[Any]:
    """The total leaves, so that a late task cannot change it while it is being sent."""
    lock, share = _shares.get(name) or (threading.Lock(), _Share())
    with lock:
        taken = _Share(share.total, share.parts)
        share.total, share.parts = None, set()
    return taken


def _join(
    join: Callable[[Total, Total], Total], a: _Share[Total], b: _Share[Total]
) -> _Share[Total]:
    if a.total is None or b.total is None or a.parts & b.parts:
        return max(a, b, key=lambda share: len(share.parts))
    return _Share(join(a.total, b.total), a.parts | b.parts)


def _discard(name: str) -> None:
    _shares.pop(name, None)
