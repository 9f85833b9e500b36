"""Running a model on its real tokens only, with its weights, heads and interface unchanged."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

from .blocks import ARCHITECTURES, Block
from .packing import Packing, dropout


def supported_encoders(model: nn.Module) -> list[Any]:
    modules: list[Any] = list(model.modules())
    return [
        module
        for module in modules
        if type(module).__name__ in ARCHITECTURES
        and not getattr(module.config, "is_decoder", False)
    ]


@contextmanager
def padding_free(model: Any) -> Iterator[None]:
    """Inside this block a classifier takes padded batches as ever, but computes no padding.

    Unless its head averages over tokens, the last layer computes the first token alone.
    Encoders of other architectures run as they are.
    """
    first_only = getattr(model.config, "pooling", None) != "mean"
    encoders = [encoder for encoder in supported_encoders(model) if "forward" not in vars(encoder)]
    for encoder in encoders:
        encoder.forward = partial(_forward, encoder, first_only)
    try:
        yield
    finally:
        for encoder in encoders:
            del encoder.forward


def _forward(
    encoder: Any,
    first_only: bool,
    input_ids: Tensor,
    attention_mask: Tensor | None = None,
    **kwargs: Any,
) -> Any:
    mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
    has_other_inputs = any(isinstance(value, Tensor) and value.any() for value in kwargs.values())
    is_right_padded = mask[:, 0].all() and (mask[:, 1:] <= mask[:, :-1]).all()
    if has_other_inputs or not is_right_padded or encoder.is_activation_checkpointing:
        return type(encoder).forward(encoder, input_ids, attention_mask=attention_mask, **kwargs)

    anatomy, packing = ARCHITECTURES[type(encoder).__name__](encoder), Packing(mask)
    positions = packing.pack(position_ids(encoder.embeddings, input_ids))
    hidden = encoder.embeddings(packing.pack(input_ids)[None], position_ids=positions[None])[0]
    if anatomy.projection:
        hidden = anatomy.projection(hidden)
    for depth, block in enumerate(anatomy.blocks, start=1):
        rows = (
            hidden[packing.first_tokens] if first_only and depth == len(anatomy.blocks) else hidden
        )
        hidden = _run_block(block, rows, hidden, packing, encoder.training)
    hidden = hidden[packing.batch_order, None] if first_only else packing.unpack(hidden)
    pooled: Any = anatomy.pooler(hidden) if anatomy.pooler else None
    return BaseModelOutputWithPooling(last_hidden_state=hidden, pooler_output=pooled)


def position_ids(embeddings: Any, input_ids: Tensor) -> Tensor:
    if hasattr(embeddings, "create_position_ids_from_input_ids"):  # RoBERTa counts from 2
        counted: Tensor = embeddings.create_position_ids_from_input_ids(
            input_ids, embeddings.padding_idx
        )
        return counted
    return torch.arange(input_ids.shape[1], device=input_ids.device)


def _run_block(block: Block, rows: Tensor, hidden: Tensor, packing: Packing, training: bool) -> Any:
    """The block's output for `rows`, which attend to all of `hidden`."""
    query, key, value = block.query(rows), block.key(hidden), block.value(hidden)
    mixed = packing.attend(query, key, value, block.heads, block.attention_dropout * training)
    change = dropout(block.attention_out(mixed), block.attention_out_dropout * training)
    rows = block.attention_norm(rows + change)
    change = block.contract(block.activation(block.expand(rows)))
    return block.output_norm(rows + dropout(change, block.output_dropout * training))
