"""The peers of prediction. Each gets its best batch size, found on the first posts."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import hmc_emotion

Peer = Callable[[list[str], int], Any]


def stock_pipeline(model: Path) -> Peer:
    classify = pipeline("text-classification", str(model), device="cpu")
    return lambda texts, batch: classify(texts, truncation=True, batch_size=batch)


def plain_onnx_int8(model: Path, scratch: Path) -> Peer:
    """The usual recipe: export, `quantize_dynamic`, and batches of posts sorted by length."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    torch.onnx.export(
        AutoModelForSequenceClassification.from_pretrained(model),
        (),
        scratch / "plain.onnx",
        kwargs=dict(tokenizer(["a post", "a longer post"], padding=True, return_tensors="pt")),
        input_names=["input_ids", "attention_mask"],
        dynamic_axes=dict.fromkeys(["input_ids", "attention_mask"], {0: "posts", 1: "tokens"}),  # noqa: RUF024
        opset_version=18,
        dynamo=False,
    )
    quantize_dynamic(
        scratch / "plain.onnx", scratch / "plain-int8.onnx", weight_type=QuantType.QInt8
    )
    session = onnxruntime.InferenceSession(scratch / "plain-int8.onnx")

    def run(texts: list[str], batch: int) -> Any:
        tokens = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
        parts = (
            {"input_ids": tokens[start : start + batch]} for start in range(0, len(tokens), batch)
        )
        return np.concatenate(
            [session.run(None, dict(tokenizer.pad(part, return_tensors="np")))[0] for part in parts]
        )

    return run


def best_batch_size(peer: Peer, texts: list[str], sizes: tuple[int, ...]) -> int:
    def seconds(batch: int) -> float:
        started = time.perf_counter()
        peer(texts, batch)
        return time.perf_counter() - started

    peer(texts[:4], 2)
    return min(sizes, key=seconds)


def openvino_int8(model: Path, texts: list[str]) -> Peer:
    """NNCF's int8 of our own float graph, with a request for each core and no padding."""
    import nncf
    import openvino

    from hmc_emotion.batching import by_token_budget
    from hmc_emotion.inference.onnx_graph import trace

    source, core = hmc_emotion.load(model, device="cpu"), openvino.Core()
    graph = core.read_model(trace(source.model, source.max_length).SerializeToString())
    examples = nncf.Dataset([np.array([ids]) for ids in source.tokenize(texts[:100])])
    graph = nncf.quantize(graph, examples, model_type=nncf.ModelType.TRANSFORMER, subset_size=100)
    settings = {"NUM_STREAMS": os.process_cpu_count(), "INFERENCE_PRECISION_HINT": "f32"}
    requests = openvino.AsyncInferQueue(core.compile_model(graph, "CPU", settings))
    requests.set_callback(lambda done, keep: keep(done.get_output_tensor().data.copy()))

    def run(texts: list[str], budget: int) -> Any:
        tokens, logits = source.tokenize(texts), np.empty((len(texts), len(source.labels)))
        for rows in by_token_budget(np.array(list(map(len, tokens))), budget, equal_lengths=True):
            batch = np.array([tokens[row] for row in rows])
            requests.start_async({0: batch}, partial(logits.__setitem__, rows))
        requests.wait_all()
        return logits

    return run
