"""Finding what a task needs, on one process or on all of them together."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial, reduce
from typing import Any

import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from longhold.torch.evidence import Evidence, Sums, added
from longhold.torch.losses import usual_loss
from longhold.torch.memory import Findings, Memory
from longhold.torch.naming import named_modules, unwrapped


def examine(
    model: nn.Module,
    parameters: Mapping[str, Tensor],
    memory: Memory,
    rank: int | None,
    loader: Iterable[Any],
    loss: Callable[[Any], Tensor] | None,
) -> Findings:
    """The same findings on every process. Without a `rank`, all of them are diagonal."""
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
            {names[weight]: sums for weight, sums in evidence.layers.items()},
            {names[w]: None if b is None else names[b] for w, b in evidence.biases.items()},
            {names[weight]: sums for weight, sums in evidence.diagonals.items()},
            {
                name
                for name, module in named_modules(core).items()
                if module in evidence.normalisers
            },
            evidence.fragility.value(),
            evidence.n_batches,
        )

    if not (distributed.is_available() and distributed.is_initialized()):
        return find()
    return _find_together(find, parallel.process_group if parallel else None)


def _find_together(find: Callable[[], Findings], group: Any) -> Findings:
    """A process that fails still reports, so that the others do not wait for it."""
    reports: list[Any] = [None] * distributed.get_world_size(group)
    try:
        own = find()
    except Exception as error:
        distributed.all_gather_object(reports, f"{type(error).__name__}: {error}", group)
        raise
    own = own._replace(layers=_on_cpu(own.layers), diagonals=_on_cpu(own.diagonals))
    distributed.all_gather_object(reports, own, group)
    for rank, report in enumerate(reports):
        if isinstance(report, str):
            raise ValueError(f"consolidation failed on rank {rank} with {report}")
    return reduce(_merged, reports)


def _on_cpu(evidence: dict[str, Sums]) -> dict[str, Sums]:
    return {
        name: type(sums)._make(
            value.cpu() if isinstance(value, Tensor) else value for value in sums
        )
        for name, sums in evidence.items()
    }


def _merged(a: Findings, b: Findings) -> Findings:
    return Findings(
        a.layers | {name: added(a.layers.get(name), sums) for name, sums in b.layers.items()},
        a.biases | b.biases,
        a.diagonals | {n: added(a.diagonals.get(n), sums) for n, sums in b.diagonals.items()},
        a.normalisers | b.normalisers,
        max(a.fragility, b.fragility),
        a.n_batches + b.n_batches,
    )
