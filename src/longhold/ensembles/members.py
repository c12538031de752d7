"""An ensemble's members as kernels see them: one `Net` whose arrays have an axis more."""

import operator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from longhold.compiling import inlined
from longhold.networks.passes import Net
from longhold.vectors import N_LANES, padded


class Round(NamedTuple):
    """What the members made of one row, and what each is to learn from it."""

    outputs: np.ndarray  # (networks, padded outputs); the error estimates follow the answers
    errors: np.ndarray  # likewise: downhill for each output
    efficiencies: np.ndarray  # (members,) of their codes
    combined: np.ndarray  # (answers,) the ensemble's
    mean: np.ndarray  # (answers,) the members'
    shares: np.ndarray  # (members,) working memory for a combination
    repeats: np.ndarray  # (members,) how many times each learns the row
    estimates: int  # their kind
    first_estimate: float  # what an output of 0 stands for
    separate: int  # how far along `networks` a member's error estimates are; 0 for its own


def stack(parts: list[Any]) -> Any:
    """Named tuples of one type -> one whose arrays are stacked. Their numbers must be equal."""
    if isinstance(parts[0], tuple):
        return type(parts[0])(*(stack(list(fields)) for fields in zip(*parts, strict=True)))
    if not isinstance(parts[0], np.ndarray):
        return parts[0]
    stacked = np.stack(parts)
    return stacked if stacked.shape[-1] % N_LANES else padded(stacked, stacked.dtype)  # to align it


@intrinsic
def _unstack(typing_context: Any, stacked: Any, position: Any) -> Any:
    """One of the parts that went into `stack`, as views."""

    def type_of_part(kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return types.BaseTuple.from_types([*map(type_of_part, kind)], kind.instance_class)
        return kind.copy(ndim=kind.ndim - 1) if isinstance(kind, types.Array) else kind

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def part_of(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                fields = map(part_of, kind, cgutils.unpack_tuple(builder, value))
                return context.make_tuple(builder, type_of_part(kind), [*fields])
            if not isinstance(kind, types.Array):
                return value
            getitem = context.get_function(operator.getitem, type_of_part(kind)(kind, types.intp))
            return getitem(builder, (value, arguments[1]))

        return part_of(stacked, arguments[0])

    return type_of_part(stacked)(stacked, types.intp), generate


@inlined
def member(members: Net, position: int) -> Net:
    return Net(
        _unstack(members.weights, position),
        _unstack(members.layer, position),
        _unstack(members.activity, position),
        members.scratch,
        members.every_input,
        members.bias,
        members.depth,
    )


@inlined
def favourite(round_: Round, member: int) -> int:
    """The answer to which a member gives the most."""
    best = 0
    for answer in range(len(round_.combined)):
        best = answer if round_.outputs[member, answer] > round_.outputs[member, best] else best
    return best


@inlined
def blend(round_: Round, shares: np.ndarray, answer: int) -> float:
    """The members' outputs for one answer, in proportion to `shares`."""
    blended = total = 0.0
    for member in range(len(shares)):
        blended += shares[member] * round_.outputs[member, answer]
        total += shares[member]
    return blended / total if total else round_.mean[answer]
