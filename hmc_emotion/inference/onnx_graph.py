"""A torch classifier as an ONNX graph, and that graph in int8."""

import logging
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from hmc_emotion.errors import UserError, first_line
from hmc_emotion.inference.torch_classifier import joined_logits
from hmc_emotion.models.padding_free import exportable

_MAX_WEIGHTS = 500_000_000  # in float32, an ONNX file's limit of 2 GB
# Seven bits: with eight, the products overflow on processors that have AVX2 but not VNNI.
_LARGEST_WEIGHT = 63
_CONSTANTS: dict[str, Any] = {
    "int8/last_axis": np.array([-1]),
    "int8/floor": np.array(1e-12, np.float32),
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
}


class _TokensToLogits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor) -> Tensor:
        return joined_logits(self.model(input_ids=input_ids))


def trace(model: Any, max_length: int) -> onnx.ModelProto:
    """A graph from `input_ids` of equally long posts, without padding, to `logits`."""
    if model.num_parameters() > _MAX_WEIGHTS:
        raise UserError(
            f"Export is limited to {_MAX_WEIGHTS:,} weights. `distill` the model first."
        )
    example = torch.full((2, min(7, max_length)), 5)
    shapes = ({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with exportable(model), warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _TokensToLogits(model).eval(),
                (example,),
                dynamic_shapes=shapes,
                output_names=["logits"],
                opset_version=20,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"torch cannot export this architecture ({first_line(error.__cause__ or error)}). "
            "`distill` the model into one that it can."
        ) from None
    traced: onnx.ModelProto = program.model_proto
    # Made anew, because the exporter notes a stack trace, with local paths, on each node.
    graph = traced.graph
    nodes = [_bare(node) for node in graph.node]
    ends = [
        [helper.make_value_info(end.name, end.type) for end in side]
        for side in (graph.input, graph.output)
    ]
    return _model_like(traced, nodes, list(graph.initializer), *ends)


def layers(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    """The shapes of the encoders' weight matrices, in order. Heads are `Gemm`s, so not here."""
    shapes = {each.name: tuple(each.dims) for each in model.graph.initializer}
    names = (node.input[1] for node in model.graph.node if node.op_type == "MatMul")
    return {name: shapes[name] for name in names if len(shapes.get(name, ())) == 2}


def quantize(model: onnx.ModelProto, names: Collection[str]) -> onnx.ModelProto:
    """The graph with these layers in int8: weights scaled per column, activations per token.

    ONNX Runtime's own dynamic quantisation has one scale for a whole batch. That is less exact, and
    makes a post's result depend on its neighbours.
    """
    weights = [numpy_helper.from_array(value, name) for name, value in _CONSTANTS.items()]
    for tensor in model.graph.initializer:
        weights += _int8_weight(tensor) if tensor.name in names else [tensor]
    nodes: dict[str, onnx.NodeProto] = {}  # by output, so that layers share one quantised input
    for node in model.graph.node:
        is_chosen = node.op_type == "MatMul" and node.input[1] in names
        for each in (
            _int8_product(node.input[0], node.input[1], node.output[0]) if is_chosen else [node]
        ):
            nodes.setdefault(each.output[0], each)
    return _model_like(model, list(nodes.values()), weights, model.graph.input, model.graph.output)


def _int8_weight(tensor: onnx.TensorProto) -> list[onnx.TensorProto]:
    weight = numpy_helper.to_array(tensor)
    scale = np.maximum(np.abs(weight).max(axis=0) / _LARGEST_WEIGHT, 1e-12).astype(np.float32)
    return [
        numpy_helper.from_array(np.round(weight / scale).astype(np.int8), f"{tensor.name}/int8"),
        numpy_helper.from_array(scale, f"{tensor.name}/scale"),
    ]


def _int8_product(rows: str, weight: str, output: str) -> list[onnx.NodeProto]:
    node: Callable[..., onnx.NodeProto] = helper.make_node
    factors = [f"{rows}/uint8", f"{weight}/int8", "int8/step", f"{weight}/scale", "int8/zero"]
    return [
        node("Abs", [rows], [f"{rows}/size"]),
        node("ReduceMax", [f"{rows}/size", "int8/last_axis"], [f"{rows}/largest"]),
        node("Max", [f"{rows}/largest", "int8/floor"], [f"{rows}/scale"]),
        node("Reciprocal", [f"{rows}/scale"], [f"{rows}/inverse"]),
        node("Mul", [rows, f"{rows}/inverse"], [f"{rows}/unit"]),
        node("QuantizeLinear", [f"{rows}/unit", "int8/step", "int8/zero"], [f"{rows}/uint8"]),
        node("MatMulIntegerToFloat", factors, [f"{output}/unit_product"], domain="com.microsoft"),
        node("Mul", [f"{output}/unit_product", f"{rows}/scale"], [output]),
    ]


def _bare(node: onnx.NodeProto) -> onnx.NodeProto:
    bare = helper.make_node(node.op_type, node.input, node.output, domain=node.domain)
    bare.attribute.extend(node.attribute)
    return bare


def _model_like(
    source: onnx.ModelProto, nodes: Any, weights: Any, inputs: Any, outputs: Any
) -> onnx.ModelProto:
    versions = {each.domain: each.version for each in source.opset_import} | {"com.microsoft": 1}
    return helper.make_model(
        helper.make_graph(nodes, "classifier", inputs, outputs, weights),
        opset_imports=[helper.make_opsetid(*each) for each in versions.items()],
        ir_version=source.ir_version,
    )
