"""BERT and its relatives as one list of blocks, whatever each calls its parts.

An architecture belongs in `ARCHITECTURES` only with a test that its padding-free output equals
the stock one.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .blocks import Block, RotaryBlock, Step

# Not infinite: a padding slot may have no real token in its window.
_OUT_OF_SIGHT = -1e4


class Anatomy(NamedTuple):
    blocks: Sequence[Block | RotaryBlock]
    projection: Step | None = None  # from narrow embeddings to the blocks' width
    pooler: Step | None = None
    last_norm: Step | None = None


def _feed_forward(layer: Any) -> dict[str, Any]:
    return {
        "expand": layer.intermediate.dense,
        "activation": layer.intermediate.intermediate_act_fn,
        "contract": layer.output.dense,
        "output_dropout": layer.output.dropout.p,
        "output_norm": layer.output.LayerNorm,
    }


def _bert(encoder: Any, positions: Tensor) -> Anatomy:
    blocks = [
        Block(
            heads=encoder.config.num_attention_heads,
            query=layer.attention.self.query,
            key=layer.attention.self.key,
            value=layer.attention.self.value,
            attention_dropout=layer.attention.self.dropout.p,
            attention_out=layer.attention.output.dense,
            attention_out_dropout=layer.attention.output.dropout.p,
            attention_norm=layer.attention.output.LayerNorm,
            **_feed_forward(layer),
        )
        for layer in encoder.encoder.layer
    ]
    return Anatomy(
        blocks, getattr(encoder, "embeddings_project", None), getattr(encoder, "pooler", None)
    )


def _albert(encoder: Any, positions: Tensor) -> Anatomy:
    config, groups = encoder.config, encoder.encoder.albert_layer_groups
    blocks = [
        Block(
            heads=config.num_attention_heads,
            query=layer.attention.query,
            key=layer.attention.key,
            value=layer.attention.value,
            attention_dropout=layer.attention.attention_dropout.p,
            attention_out=layer.attention.dense,
            attention_out_dropout=layer.attention.output_dropout.p,
            attention_norm=layer.attention.LayerNorm,
            expand=layer.ffn,
            activation=layer.activation,
            contract=layer.ffn_output,
            output_dropout=0.0,
            output_norm=layer.full_layer_layer_norm,
        )
        for depth in range(config.num_hidden_layers)
        for layer in groups[depth * len(groups) // config.num_hidden_layers].albert_layers
    ]

    def pooler(hidden: Tensor) -> Any:
        return encoder.pooler_activation(encoder.pooler(hidden[:, 0]))

    projection = encoder.encoder.embedding_hidden_mapping_in
    return Anatomy(blocks, projection, pooler if encoder.pooler is not None else None)


def _distilbert(encoder: Any, positions: Tensor) -> Anatomy:
    return Anatomy(
        [
            Block(
                heads=encoder.config.n_heads,
                query=layer.attention.q_lin,
                key=layer.attention.k_lin,
                value=layer.attention.v_lin,
                attention_dropout=layer.attention.dropout.p,
                attention_out=layer.attention.out_lin,
                attention_out_dropout=0.0,
                attention_norm=layer.sa_layer_norm,
                expand=layer.ffn.lin1,
                activation=layer.ffn.activation,
                contract=layer.ffn.lin2,
                output_dropout=layer.ffn.dropout.p,
                output_norm=layer.output_layer_norm,
            )
            for layer in encoder.transformer.layer
        ]
    )


def _mpnet(encoder: Any, positions: Tensor) -> Anatomy:
    def by_distance(length: int) -> Any:
        return encoder.encoder.compute_position_bias(positions.new_empty(1, length))

    blocks = [
        Block(
            heads=encoder.config.num_attention_heads,
            query=layer.attention.attn.q,
            key=layer.attention.attn.k,
            value=layer.attention.attn.v,
            attention_dropout=layer.attention.attn.dropout.p,
            attention_out=layer.attention.attn.o,
            attention_out_dropout=layer.attention.dropout.p,
            attention_norm=layer.attention.LayerNorm,
            bias=by_distance,
            **_feed_forward(layer),
        )
        for layer in encoder.encoder.layer
    ]
    return Anatomy(blocks, pooler=encoder.pooler)


def _modernbert(encoder: Any, positions: Tensor) -> Anatomy:
    def window(length: int) -> Tensor:
        places = torch.arange(length, device=positions.device)
        is_far = (places[:, None] - places).abs() > encoder.config.sliding_window
        return torch.where(is_far, _OUT_OF_SIGHT, 0.0)[None, None]

    like = encoder.final_norm.weight
    turns = {
        kind: encoder.rotary_emb(like, positions, kind) for kind in {*encoder.config.layer_types}
    }
    blocks = [
        RotaryBlock(layer, window if kind == "sliding_attention" else None, *turns[kind])
        for layer, kind in zip(encoder.layers, encoder.config.layer_types, strict=True)
    ]
    return Anatomy(blocks, last_norm=encoder.final_norm)


# By the class of the bare encoder. Each is also given the position of each token.
ARCHITECTURES: dict[str, Callable[[Any, Tensor], Anatomy]] = {
    "BertModel": _bert,
    "RobertaModel": _bert,
    "XLMRobertaModel": _bert,
    "ElectraModel": _bert,
    "AlbertModel": _albert,
    "DistilBertModel": _distilbert,
    "MPNetModel": _mpnet,
    "ModernBertModel": _modernbert,
}
