"""Finding what a task needs, on one process or on all of them together."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial, reduce
from typing import Any, TypeVar

import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from longhold.torch.coherence import coherences
from longhold.torch.evidence import Evidence, Sums, added
from longhold.torch.losses import usual_loss
from longhold.torch.memory import Findings, Memory
from longhold.torch.naming import named_modules, unwrapped

Report = TypeVar("Report")


def examine(
    model: nn.Module,
    parameters: Mapping[str, Tensor],
    memory: Memory,
    rank: int | None,
    loader: Iterable[Any],
    loss: Callable[[Any], Tensor] | None,
) -> Memory:
    """This task's own memory, the same on every process. Without a `rank`, it is all diagonal."""
    core, names = unwrapped(model), {parameter: name for name, parameter in parameters.items()}
    biases = {
        parameters[weight]: parameters[bias] if bias else None
        for weight, bias in memory.biases.items()
    }
    evidence = Evidence(list(names), biases, rank)
    parallel = model if isinstance(model, DistributedDataParallel) else None

    def find() -> Findings:
        with parallel.no_sync() if parallel else nullcontext():
            evidence.gather(core, loader, loss or partial(usual_loss, core))
        return Findings(
            {names[weight]: _on_cpu(sums) for weight, sums in evidence.layers.items()},
            {names[w]: None if b is None else names[b] for w, b in evidence.biases.items()},
            {names[weight]: _on_cpu(sums) for weight, sums in evidence.diagonals.items()},
            {
                name
                for name, module in named_modules(core).items()
                if module in evidence.normalisers
            },
            evidence.answers.fragility(),
            evidence.n_batches,
        )

    group = parallel.process_group if parallel else None
    task = Memory.of(reduce(_merged, _on_each_process(find, group)), rank or 0)
    if not rank:
        return task
    # What is frozen is measured apart, since it adds nothing to the damage while it stays so.
    for is_trained in (True, False):
        alike = {name for name, p in parameters.items() if p.requires_grad == is_trained}
        body = {name: each for name, each in task.body.items() if name in alike}
        reports = _on_each_process(partial(evidence.probes.damages, body, parameters), group)
        task = task.stiffened(coherences(body, reports))
    return task


def _on_each_process(work: Callable[[], Report], group: Any) -> list[Report]:
    """A process that fails still reports, so that the others do not wait for it."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [work()]
    reports: list[Any] = [None] * distributed.get_world_size(group)
    try:
        own = work()
    except Exception as error:
        distributed.all_gather_object(reports, f"{type(error).__name__}: {error}", group)
        raise
    distributed.all_gather_object(reports, own, group)
    for rank, report in enumerate(reports):
        if isinstance(report, str):
            raise ValueError(f"consolidation failed on rank {rank} with {report}")
    return reports


def _on_cpu(sums: Sums) -> Sums:
    return type(sums)._make(value.cpu() if isinstance(value, Tensor) else value for value in sums)


def _merged(a: Findings, b: Findings) -> Findings:
    return Findings(
        a.layers | {name: added(a.layers.get(name), sums) for name, sums in b.layers.items()},
        a.biases | b.biases,
        a.diagonals | {n: added(a.diagonals.get(n), sums) for n, sums in b.diagonals.items()},
        a.normalisers | b.normalisers,
        a.fragility.worse(b.fragility),
        a.n_batches + b.n_batches,
    )
