"""Running a model on its real tokens only, with its weights, heads and interface unchanged."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from .anatomy import ARCHITECTURES
from .packing import EqualLengths, Layout, Packing

Forwards = dict[Any, Callable[..., Any]]  # what each module runs in place of its own
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")

# Each packed batch has a new shape, so oneDNN's caches of 1,024 kernels would only hoard memory.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "32")


def supported_encoders(model: nn.Module) -> list[Any]:
    modules: list[Any] = list(model.modules())
    return [
        module
        for module in modules
        if type(module).__name__ in ARCHITECTURES
        and not getattr(module.config, "is_decoder", False)
        # Apple's GPUs keep a graph for each shape, and each packed batch has a new one.
        and module.device.type != "mps"
    ]


@contextmanager
def padding_free(model: Any) -> Iterator[None]:
    """Inside this block a classifier takes padded batches as ever, but computes no padding.

    The last layer computes the first token alone where the head is known to read no other.
    Encoders of other architectures keep their padding. In inference mode, all get faster kernels.
    """
    with _swapped(_encoder_forwards(model, _packed_forward) | _fast_linears(model)):
        yield


@contextmanager
def exportable(model: Any) -> Iterator[None]:
    """As `padding_free`, but in plain batch shapes that can be traced. Inputs must be unpadded."""
    with _swapped(_encoder_forwards(model, _unpadded_forward)):
        yield


@contextmanager
def _swapped(forwards: Forwards) -> Iterator[None]:
    modules = [module for module in forwards if "forward" not in vars(module)]
    for module in modules:
        module.forward = forwards[module]
    try:
        yield
    finally:
        for module in modules:
            vars(module).pop("forward", None)  # another thread may have been first


def is_known_classifier(model: Any) -> bool:
    """One of transformers' or ours, whose head and loss are therefore the usual ones."""
    kind = type(model)
    is_known = kind.__module__.startswith(("transformers.", "hmc_emotion."))
    return is_known and kind.__name__.endswith(("ForSequenceClassification", "MultiTaskBert"))


def _encoder_forwards(model: Any, forward: Callable[..., Any]) -> Forwards:
    poolings = (getattr(model.config, name, None) for name in ("pooling", "classifier_pooling"))
    first_only = is_known_classifier(model) and "mean" not in poolings
    return {encoder: partial(forward, encoder, first_only) for encoder in supported_encoders(model)}


def _fast_linears(model: nn.Module) -> Forwards:
    """Prediction on x86 uses oneDNN: torch's default float32 kernel is half as fast on AMD."""
    if not (_HAS_ONEDNN and torch.is_inference_mode_enabled()):
        return {}
    return {each: partial(_linear, each) for each in model.modules() if type(each) is nn.Linear}


def _linear(layer: nn.Linear, rows: Tensor) -> Any:
    if rows.dtype == torch.float32 and rows.is_cpu:
        return torch.ops.mkldnn._linear_pointwise(rows, layer.weight, layer.bias, "none", [], "")
    return nn.Linear.forward(layer, rows)


def _packed_forward(
    encoder: Any,
    first_only: bool,
    input_ids: Tensor | None = None,
    attention_mask: Tensor | None = None,
    *others: Any,
    **kwargs: Any,
) -> Any:
    stock = partial(type(encoder).forward, encoder, input_ids, attention_mask, *others, **kwargs)
    if input_ids is None or others:
        return stock()
    # Read on the CPU: each question put to a GPU waits for all the work before it.
    mask = (torch.ones_like(input_ids) if attention_mask is None else attention_mask).cpu()
    has_other_inputs = any(isinstance(value, Tensor) and value.any() for value in kwargs.values())
    wants_layers = any(
        kwargs.get(name) or getattr(encoder.config, name)
        for name in ("output_hidden_states", "output_attentions")
    )
    is_right_padded = mask[:, 0].all() and (mask[:, 1:] <= mask[:, :-1]).all()
    if (
        has_other_inputs
        or wants_layers
        or not is_right_padded
        or encoder.is_activation_checkpointing
    ):
        return stock()
    packing = Packing(mask, input_ids.device)
    positions = packing.pack(_position_ids(encoder, input_ids))
    hidden = _embed(encoder, packing.pack(input_ids)[None], positions[None])[0]
    return _encode(encoder, hidden, positions, packing, first_only)


def _unpadded_forward(encoder: Any, first_only: bool, input_ids: Tensor, *_: Any, **__: Any) -> Any:
    positions = torch.arange(input_ids.shape[1])[None]
    return _encode(encoder, encoder.embeddings(input_ids), positions, EqualLengths(), first_only)


def _position_ids(encoder: Any, input_ids: Tensor) -> Any:
    if hasattr(encoder.embeddings, "create_position_ids_from_inputs_embeds"):  # RoBERTa, MPNet
        padding = encoder.embeddings.padding_idx
        return (input_ids != padding).cumsum(dim=1) * (input_ids != padding) + padding
    return torch.arange(input_ids.shape[1], device=input_ids.device)


def _embed(encoder: Any, input_ids: Tensor, positions: Tensor) -> Any:
    if hasattr(encoder, "rotary_emb"):  # its positions enter in each block
        return encoder.embeddings(input_ids)
    return encoder.embeddings(input_ids, position_ids=positions)


def _encode(encoder: Any, hidden: Any, positions: Tensor, layout: Layout, first_only: bool) -> Any:
    anatomy = ARCHITECTURES[type(encoder).__name__](encoder, positions)
    if anatomy.projection:
        hidden = anatomy.projection(hidden)
    for block in anatomy.blocks:
        is_last = block is anatomy.blocks[-1]
        hidden = block.run(hidden, layout, first_only and is_last, encoder.training)
    hidden = layout.as_batch(anatomy.last_norm(hidden) if anatomy.last_norm else hidden, first_only)
    pooled: Any = anatomy.pooler(hidden) if anatomy.pooler else None
    return BaseModelOutputWithPooling(last_hidden_state=hidden, pooler_output=pooled)
