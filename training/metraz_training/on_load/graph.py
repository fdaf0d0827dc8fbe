"""Writes ONNX graphs as ordinary arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

# Old enough for every onnxruntime that a supported server may have.
OPSET, IR_VERSION = 18, 9


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def name_of(self, value: Any) -> str:
        if isinstance(value, Tensor):
            return value.name
        array = value if isinstance(value, np.ndarray) else np.asarray(value, dtype=np.float64)
        if array.dtype == np.float64:
            # Fits differ in their last digits between machines; the files should not.
            array = array.round(6)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return str(self.constants[-1].name)


class Tensor:
    # Makes `array * tensor` call our operator instead of NumPy's.
    __array_ufunc__ = None

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def __add__(self, other: Any) -> Tensor:
        return op("Add", self, other)

    def __sub__(self, other: Any) -> Tensor:
        return op("Sub", self, other)

    def __mul__(self, other: Any) -> Tensor:
        return op("Mul", self, other)

    def __truediv__(self, other: Any) -> Tensor:
        return op("Div", self, other)

    def __pow__(self, other: Any) -> Tensor:
        return op("Pow", self, other)

    def __matmul__(self, other: Any) -> Tensor:
        return op("MatMul", self, other)

    def clip(self, low: float, high: float) -> Tensor:
        return op("Clip", self, low, high)

    def or_else(self, fallback: Any) -> Tensor:
        return op("Where", op("IsNaN", self), fallback, self)

    def columns(self, count: int) -> list[Tensor]:
        names = [f"{self.name}_{column}" for column in range(count)]
        self.graph.nodes.append(helper.make_node("Split", [self.name], names, axis=1, num_outputs=count))
        return [Tensor(self.graph, name) for name in names]


def op(kind: str, *inputs: Any, **attributes: Any) -> Tensor:
    graph = next(value.graph for value in inputs if isinstance(value, Tensor))
    name = f"t{len(graph.nodes)}"
    graph.nodes.append(helper.make_node(kind, [graph.name_of(value) for value in inputs], [name], **attributes))
    return Tensor(graph, name)


def to_onnx(formula: Callable[[Tensor], Tensor], feature_count: int, credit: str = "") -> bytes:
    """The model that applies `formula` to a matrix with one row for each building."""
    graph = Graph()
    formula(Tensor(graph, "features"))
    graph.nodes[-1].output[0] = "output"
    features = helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["rows", feature_count])
    output = helper.make_tensor_value_info("output", TensorProto.DOUBLE, ["rows", None])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "metraz", [features], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        doc_string=credit,
    )
    return bytes(model.SerializeToString())


def pruned(onnx: bytes, example: Any) -> bytes:
    """The model less the branches that no row of `example` takes, for rows that take the same ones."""
    from onnx.reference import ReferenceEvaluator

    model = ModelProto.FromString(onnx)
    graph, same_as = model.graph, dict[str, str]()
    choices = [node for node in graph.node if node.op_type == "Where"]
    with np.errstate(invalid="ignore"):
        taken: Any = ReferenceEvaluator(model).run([node.input[0] for node in choices], {"features": example})
    for node, condition in zip(choices, taken, strict=True):
        if condition.all() or not condition.any():
            chosen = node.input[1 if condition.all() else 2]
            same_as[node.output[0]] = same_as.get(chosen, chosen)
    needed = {"output"}
    for node in reversed(list(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            node.input[:] = [same_as.get(name, name) for name in node.input]
            needed.update(node.input)
    for constant in [constant for constant in graph.initializer if constant.name not in needed]:
        graph.initializer.remove(constant)
    return bytes(model.SerializeToString())
