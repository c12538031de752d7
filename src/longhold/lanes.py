"""Several float32 values in one SIMD register, for use inside kernels.

Numba vectorises long loops only, and the loops over four filters or a small network's units are
short. Lanes have `+`, `-`, `*`, `/`, `min` and `max`, among themselves or with a number on the
right. Where the processor's registers are narrower, the compiler uses several.
"""

import operator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Access(NamedTuple):
    load: Any  # load(array, i) is array.reshape(-1, n_lanes)[i]; it converts small integers
    store: Any  # store(array, i, lanes) sets it
    splat: Any  # splat(number) has it in every lane; splat(narrower lanes) repeats them


class _Lanes(types.Type):
    def __init__(self, n_lanes: int) -> None:
        self.n_lanes = n_lanes
        super().__init__(f"lanes{n_lanes}")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType(), self.n_lanes)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def access(n_lanes: int, step: int | None = None) -> Access:
    """The ways into and out of registers of `n_lanes` values, a power of two.

    Given a `step`, register `i` starts at value `i * step` of an array, and so they overlap.
    """
    kind = _Lanes(n_lanes)

    def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        first = builder.mul(arguments[1], arguments[1].type(step or n_lanes))
        vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), n_lanes)
        return builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())

    @intrinsic
    def load(typing_context: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes = builder.load(address(context, builder, signature, arguments), align=1)
            return lanes if array.dtype == types.float32 else builder.sitofp(lanes, kind.vector)

        is_readable = _holds(array, types.float32, types.int8, types.int16)
        return (kind(array, types.intp), generate) if is_readable else None

    @intrinsic
    def store(typing_context: Any, array: Any, index: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            builder.store(arguments[2], address(context, builder, signature, arguments), align=4)

        return (
            (types.void(array, types.intp, kind), generate)
            if _holds(array, types.float32)
            else None
        )

    @intrinsic
    def splat(typing_context: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _spread(context, builder, arguments[0], number, kind)

        return kind(number), generate

    return Access(load, store, splat)


@intrinsic
def first_equal(typing_context: Any, lanes: Any, number: Any) -> Any:
    """The first lane that holds `number`, or the number of lanes if none does."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _spread(context, builder, arguments[1], number, lanes)
        bits = builder.bitcast(
            builder.fcmp_ordered("==", arguments[0], wanted), ir.IntType(lanes.n_lanes)
        )
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(lanes, number), generate


def _reduction(emit: Any) -> Any:
    """A function that joins all the lanes into one number, by halves."""

    @intrinsic
    def reduce(typing_context: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector, index = arguments[0], ir.IntType(32)
            while (half := vector.type.count // 2) > 0:
                low, high = (
                    builder.shuffle_vector(vector, vector, ir.VectorType(index, half)([*lanes]))
                    for lanes in (range(half), range(half, 2 * half))
                )
                vector = emit(builder, low, high)
            return builder.extract_element(vector, index(0))

        return types.float32(lanes), generate

    return reduce


def _choice(comparison: str) -> Any:
    """Gives the right operand if either is NaN."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _holds(array: Any, *dtypes: Any) -> bool:
    return array.dtype in dtypes and array.layout == "C"


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    if isinstance(kind, _Lanes):
        order = [lane % kind.n_lanes for lane in range(lanes.n_lanes)]
        return builder.shuffle_vector(
            value, value, ir.VectorType(ir.IntType(32), len(order))(order)
        )
    value, vector = context.cast(builder, value, kind, types.float32), lanes.vector(ir.Undefined)
    for lane in range(lanes.n_lanes):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _define(operation: Any, emit: Any) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _spread(context, builder, arguments[1], signature.args[1], signature.args[0])
        return emit(builder, arguments[0], right)

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, _Lanes, types.Any)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, _choice("<"))
_define(max, _choice(">"))
total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_choice(">"))
