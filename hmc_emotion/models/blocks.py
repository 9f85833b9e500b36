"""BERT and its relatives as one list of blocks, whatever each calls its parts.

An architecture belongs in `ARCHITECTURES` only with a test that its padding-free output equals
the stock one: ModernBERT, for one, looks alike but attends in sliding windows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn

Step = Callable[[Tensor], Tensor]


class Block(NamedTuple):
    """Self-attention, then a feed-forward network, each added to its input and normalised."""

    heads: int
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_dropout: float
    attention_out: nn.Linear
    attention_out_dropout: float
    attention_norm: nn.LayerNorm
    expand: nn.Linear
    activation: Step
    contract: nn.Linear
    output_dropout: float
    output_norm: nn.LayerNorm


class Anatomy(NamedTuple):
    blocks: list[Block]
    projection: Step | None = None  # from narrow embeddings to the blocks' width
    pooler: Step | None = None


def _bert(encoder: Any) -> Anatomy:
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
            expand=layer.intermediate.dense,
            activation=layer.intermediate.intermediate_act_fn,
            contract=layer.output.dense,
            output_dropout=layer.output.dropout.p,
            output_norm=layer.output.LayerNorm,
        )
        for layer in encoder.encoder.layer
    ]
    return Anatomy(
        blocks, getattr(encoder, "embeddings_project", None), getattr(encoder, "pooler", None)
    )


def _albert(encoder: Any) -> Anatomy:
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


def _distilbert(encoder: Any) -> Anatomy:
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


# By the class of the bare encoder.
ARCHITECTURES: dict[str, Callable[[Any], Anatomy]] = {
    "BertModel": _bert,
    "RobertaModel": _bert,
    "XLMRobertaModel": _bert,
    "ElectraModel": _bert,
    "AlbertModel": _albert,
    "DistilBertModel": _distilbert,
}
