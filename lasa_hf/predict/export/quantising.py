"""Storing a graph's matrices and embeddings in 8 bits.

onnxruntime's own quantiser gives a whole batch one scale, so a row's answer depends on the rows beside it and one
large activation coarsens all. Here each piece's vector has a scale of its own.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

_CONTRIB = "com.microsoft"
# Seven bits: x86 CPUs without VNNI overflow with eight, silently, and an export travels.
_WEIGHT_STEPS = 63
_STEPS = 127
_TINY = np.float32(1e-20)


def quantise(source: Path, path: Path, external_weights: bool) -> None:
    """Activations are scaled as they come, so no data is needed."""
    model = ir.load(source)
    rewriter = _Rewriter(model.graph)
    for node in list(model.graph):
        if (result := rewriter.in_8_bits(node)) is not None:
            ir.convenience.replace_all_uses_with(node.outputs[0], result, replace_graph_outputs=True)
            result.name, result.type, result.shape = node.outputs[0].name, node.outputs[0].type, node.outputs[0].shape
            model.graph.remove(node, safe=True)
    for node in [node for node in model.graph if _is_transposed_matrix(node) and not node.outputs[0].uses()]:
        model.graph.remove(node, safe=True)
    for name in [name for name, value in model.graph.initializers.items() if not value.uses()]:
        del model.graph.initializers[name]
    model.opset_imports[_CONTRIB] = 1
    ir.save(model, path, external_data=f"{path.name}.data" if external_weights else None)


class _Rewriter:
    def __init__(self, graph: ir.Graph):
        self._graph = graph
        self._fixed: set[ir.Value | None] = {None, *graph.initializers.values()}
        # Queries, keys and values share their input, and some encoders share their layers.
        self._activations, self._weights = cache(self._quantised_activations), cache(self._quantised_weights)

    def in_8_bits(self, node: ir.Node) -> Any:
        """What takes the place of a node's output, if anything does."""
        self._place = node
        first, second = (*node.inputs, None, None)[:2]
        # onnxruntime computes these as it loads, such as DeBERTa's projected positions. In 8 bits it would not.
        if self._fixed.issuperset(node.inputs):
            self._fixed.update(node.outputs)
            return None
        if node.op_type == "MatMul" and (matrix := _stored(second)):
            return self._product(first, *matrix)
        if _is_convolution(node):
            return self._add("Add", self._product(first, second, transposed=True), node.inputs[2])
        if node.op_type == "Gather" and _is_matrix(first) and _is_embedding(node):
            rows, scales = (self._add("Gather", table, second) for table in self._weights(first, False, 1, _STEPS))
            return self._add("Mul", self._add("Cast", rows, to=ir.DataType.FLOAT), scales)
        return None

    def _product(self, vectors: Any, matrix: Any, transposed: bool) -> ir.Value:
        values, scales, middle = self._activations(vectors)
        weights, column_scales = self._weights(matrix, transposed, 0, _WEIGHT_STEPS)
        product = self._add("MatMulIntegerToFloat", values, weights, np.float32(1), column_scales, middle)
        return self._add("Mul", product, scales)

    def _quantised_activations(self, vectors: ir.Value) -> tuple[ir.Value, ir.Value, ir.Value]:
        largest = self._add("ReduceMax", self._add("Abs", vectors), np.array([-1]))
        scales = self._add("Add", self._add("Mul", largest, np.float32(1 / _STEPS)), _TINY)
        scaled, middle = self._add("Mul", vectors, self._add("Reciprocal", scales)), self._constant(np.uint8(128))
        return self._add("QuantizeLinear", scaled, np.float32(1), middle), scales, middle

    def _quantised_weights(self, matrix: Any, transposed: bool, axis: int, steps: int) -> tuple[ir.Value, ir.Value]:
        weights = np.ascontiguousarray(matrix.const_value.numpy().T) if transposed else matrix.const_value.numpy()
        scales = np.abs(weights).max(axis, keepdims=bool(axis)) / np.float32(steps) + _TINY
        return self._constant(np.rint(weights / scales).astype(np.int8)), self._constant(scales)

    def _constant(self, array: Any) -> ir.Value:
        name = f"int8_{len(self._graph.initializers)}"
        tensor = ir.tensor(np.asarray(array), name=name)
        value = ir.Value(
            name=name, type=ir.TensorType(tensor.dtype), shape=ir.Shape(np.shape(array)), const_value=tensor
        )
        self._graph.register_initializer(value)
        return value

    def _add(self, operator: str, *inputs: Any, **attributes: Any) -> ir.Value:
        values = [each if isinstance(each, ir.Value) else self._constant(each) for each in inputs]
        node = ir.node(operator, values, attributes, domain=_CONTRIB if operator == "MatMulIntegerToFloat" else "")
        node.name = node.outputs[0].name = f"int8_{operator}_{len(self._graph)}_{self._place.name}"
        self._graph.insert_before(self._place, node)
        return node.outputs[0]


def _is_matrix(value: Any) -> bool:
    tensor = value and value.const_value
    return tensor is not None and tensor.dtype == ir.DataType.FLOAT and len(tensor.shape) == 2


def _is_transposed_matrix(node: Any) -> bool:
    is_transpose = node is not None and node.op_type == "Transpose"
    return is_transpose and _is_matrix(node.inputs[0]) and node.attributes.get_ints("perm", (1, 0))[0] == 1


def _stored(factor: Any) -> tuple[ir.Value, bool] | None:
    """A factor's matrix, and whether it is transposed: the exporter leaves that undone for one that is used twice."""
    if _is_transposed_matrix(source := factor.producer()):
        return source.inputs[0], True
    return (factor, False) if _is_matrix(factor) else None


def _is_convolution(node: Any) -> bool:
    """The span head's, which is a linear layer on a flat list of windows. The output layer stays exact."""
    if node.op_type != "Gemm" or len(node.inputs) < 3 or not _is_matrix(node.inputs[1]):
        return False
    return bool(node.attributes.get_int("transB")) and node.inputs[1].name.endswith("_spans.projection.weight")


def _is_embedding(gather: Any) -> bool:
    return gather.attributes.get_int("axis", 0) == 0 and "embed" in gather.inputs[0].name
