"""ONNX graphs, written like NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, helper, numpy_helper

_OPSET = 18
_IR_VERSION = 8

Outputs = dict[str, tuple["Tensor", list[Any]]]  # by name, with their shapes


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self.n_bytes = 0

    def constant(self, value: Any, dtype: Any = None) -> "Tensor":
        array = np.asarray(value, dtype)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        self.n_bytes += array.nbytes
        return Tensor(self, name, array.dtype)

    def node(self, op: str, inputs: Sequence["Tensor"], dtype: Any, **attributes: Any) -> "Tensor":
        name = f"{op}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, [it.name for it in inputs], [name], **attributes))
        return Tensor(self, name, dtype)

    def finish(self, source: "Tensor", shape: list[Any], outputs: Outputs) -> ModelProto:
        copies = [
            helper.make_node("Identity", [it.name], [name]) for name, (it, _) in outputs.items()
        ]
        graph = helper.make_graph(
            self._nodes + copies,
            "longhold",
            [helper.make_tensor_value_info(source.name, _type(source.dtype), shape)],
            [
                helper.make_tensor_value_info(name, _type(it.dtype), dims)
                for name, (it, dims) in outputs.items()
            ],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(
            graph, producer_name="longhold", opset_imports=opsets, ir_version=_IR_VERSION
        )


class Tensor:
    """An operand that is no tensor becomes a constant of this one's type."""

    __array_ufunc__ = None

    def __init__(self, graph: Graph, name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def op(self, op: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        inputs = [self, *map(self.like, others)]
        return self.graph.node(op, inputs, self.dtype if dtype is None else dtype, **attributes)

    def like(self, value: Any) -> "Tensor":
        return value if isinstance(value, Tensor) else self.graph.constant(value, self.dtype)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)

    def __le__(self, other: Any) -> "Tensor":
        return self.op("LessOrEqual", other, dtype=bool)

    def at_least(self, low: Any) -> "Tensor":
        return self.op("Max", low)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.at_least(low).op("Min", high)

    def unless(self, condition: Any, other: Any) -> "Tensor":
        """`np.where(condition, other, self)`."""
        if not isinstance(condition, Tensor):
            condition = self.graph.constant(condition, bool)
        return self.graph.node("Where", [condition, self.like(other), self], self.dtype)

    def astype(self, dtype: Any) -> "Tensor":
        return self.op("Cast", dtype=dtype, to=_type(np.dtype(dtype)))

    def take(self, indices: Any, axis: int = 0) -> "Tensor":
        return self.op("Gather", self._integers(indices), axis=axis)

    def reshape(self, *shape: int) -> "Tensor":
        """A length of 0 stays as it is."""
        return self.op("Reshape", self._integers(shape))

    def transpose(self, *order: int) -> "Tensor":
        return self.op("Transpose", perm=order)

    def reduce(self, how: str, *axes: int, keepdims: bool = False) -> "Tensor":
        return self.op(f"Reduce{how}", self._integers(axes), keepdims=keepdims)

    def _integers(self, values: Any) -> "Tensor":
        return values if isinstance(values, Tensor) else self.graph.constant(values, np.int64)


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    return tensors[0].op("Concat", *tensors[1:], axis=axis)


def _type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)
