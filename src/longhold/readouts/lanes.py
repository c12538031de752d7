"""Four float32 values in one SIMD register, for use inside kernels.

Numba vectorises long loops only, and the adaptive readout's innermost loop is over four filters.
Lanes have `+`, `-`, `*` and `/`, among themselves or with a number on the right.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

N_LANES = 4
_VECTOR = ir.VectorType(ir.FloatType(), N_LANES)
_INSTRUCTIONS = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    first = builder.mul(arguments[1], arguments[1].type(N_LANES))
    return builder.bitcast(builder.gep(array.data, [first]), _VECTOR.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    value, vector = context.cast(builder, value, kind, types.float32), _VECTOR(ir.Undefined)
    for lane in range(N_LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """`array.reshape(-1, 4)[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES(array, types.intp), generate) if _holds_lanes(array) else None


@intrinsic
def store(typing_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.reshape(-1, 4)[index] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _LANES), generate) if _holds_lanes(array) else None


@intrinsic
def splat(typing_context: Any, number: Any) -> Any:
    """`number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], number)

    return _LANES(number), generate


def _define(operation: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _LANES if left == _LANES else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _spread(context, builder, arguments[1], signature.args[1])
        return getattr(builder, instruction)(arguments[0], right)

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, _LanesType, types.Any)(generate)


for _operation, _instruction in _INSTRUCTIONS.items():
    _define(_operation, _instruction)
