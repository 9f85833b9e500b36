"""A torch classifier as an ONNX graph, and that graph in int8."""

import logging
import warnings
from collections.abc import Callable, Collection, Iterable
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
_ROOM = 1.05
Ranges = dict[str, tuple[float, float]]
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


def input_ranges(model: onnx.ModelProto, names: Collection[str], tokens: Iterable[Any]) -> Ranges:
    """The least and the most that these layers are given on some posts, with room to spare."""
    from onnxruntime import InferenceSession

    graph = model.graph
    inputs = list({node.input[0]: None for node in graph.node if _is_layer(node, names)})
    watched = list(map(helper.make_empty_tensor_value_info, inputs))
    probe = _model_like(model, graph.node, graph.initializer, graph.input, watched)
    session = InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    seen = np.array(
        [
            [
                (rows.min(), rows.max())
                for rows in session.run(inputs, {"input_ids": np.array([ids])})
            ]
            for ids in tokens
        ]
    )
    ends = _ROOM * seen.min(axis=(0, 2)).clip(max=0), _ROOM * seen.max(axis=(0, 2)).clip(1e-6)
    return dict(zip(inputs, zip(*ends, strict=True), strict=True))


def quantize(
    model: onnx.ModelProto, names: Collection[str], ranges: Ranges | None = None
) -> onnx.ModelProto:
    """The graph with these layers in int8: weights scaled per column, activations per token.

    An activation in `ranges` has a fixed scale instead, which takes two steps in place of nine.
    ONNX Runtime's own dynamic quantisation has one scale for a whole batch. That is less exact, and
    makes a post's result depend on its neighbours.
    """
    constants, ranges = dict(_CONSTANTS), ranges or {}
    for rows, (low, high) in ranges.items():
        step = np.array((high - low) / 255, np.float32)
        constants |= {
            f"{rows}/step": step,
            f"{rows}/zero": np.array(np.round(-low / step), np.uint8),
        }
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    for tensor in model.graph.initializer:
        weights += _int8_weight(tensor) if tensor.name in names else [tensor]
    vectors = {each.name for each in model.graph.initializer if len(each.dims) == 1}
    additions = (node for node in model.graph.node if node.op_type == "Add")
    bias_after = {node.input[0]: node for node in additions if node.input[1] in vectors}
    nodes: dict[str, onnx.NodeProto] = {}  # by output, so that each is computed once
    for node in model.graph.node:
        steps = [node]
        if _is_layer(node, names) and node.input[0] in ranges:
            steps = _fixed_product(node, bias_after.get(node.output[0]))
        elif _is_layer(node, names):
            steps = _int8_product(node.input[0], node.input[1], node.output[0])
        for each in steps:
            nodes.setdefault(each.output[0], each)
    return _model_like(model, list(nodes.values()), weights, model.graph.input, model.graph.output)


def _is_layer(node: onnx.NodeProto, names: Collection[str]) -> bool:
    return node.op_type == "MatMul" and node.input[1] in names


def _fixed_product(product: onnx.NodeProto, bias: onnx.NodeProto | None) -> list[onnx.NodeProto]:
    (rows, weight), output = product.input, list((bias or product).output)
    factors = [f"{rows}/uint8", f"{weight}/int8", f"{rows}/step", f"{weight}/scale", f"{rows}/zero"]
    factors += ["", bias.input[1]] if bias else []
    return [
        helper.make_node("QuantizeLinear", [rows, f"{rows}/step", f"{rows}/zero"], factors[:1]),
        helper.make_node("MatMulIntegerToFloat", factors, output, domain="com.microsoft"),
    ]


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
