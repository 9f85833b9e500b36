"""The two kinds of block that encoders are made of, run on tokens in any `Layout`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .packing import Bias, Layout, dropout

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
    bias: Bias | None = None

    def run(self, hidden: Tensor, layout: Layout, first_only: bool, training: bool) -> Any:
        """The output for every token, or only for the first of each post."""
        rows = layout.first(hidden) if first_only else hidden
        parts = self.query(rows), self.key(hidden), self.value(hidden)
        mixed = layout.attend(*parts, self.heads, self.attention_dropout * training, self.bias)
        change = dropout(self.attention_out(mixed), self.attention_out_dropout * training)
        rows = self.attention_norm(rows + change)
        change = self.contract(self.activation(self.expand(rows)))
        return self.output_norm(rows + dropout(change, self.output_dropout * training))


class RotaryBlock(NamedTuple):
    """ModernBERT's: it normalises first, and rotates queries and keys by their positions."""

    layer: Any
    bias: Bias | None
    cosine: Tensor
    sine: Tensor

    def run(self, hidden: Tensor, layout: Layout, first_only: bool, training: bool) -> Any:
        layer, attention = self.layer, self.layer.attn
        query, key, value = attention.Wqkv(layer.attn_norm(hidden)).chunk(3, dim=-1)
        query, key = self._rotated(query), self._rotated(key)
        if first_only:
            hidden, query = layout.first(hidden), layout.first(query)
        heads, rate = layer.config.num_attention_heads, attention.attention_dropout * training
        mixed = layout.attend(query, key, value, heads, rate, self.bias)
        hidden = hidden + attention.out_drop(attention.Wo(mixed))
        return hidden + layer.mlp(layer.mlp_norm(hidden))

    def _rotated(self, rows: Tensor) -> Any:
        by_head = rows.unflatten(-1, (-1, self.cosine.shape[-1])).float()
        first, second = by_head.chunk(2, dim=-1)
        turned = torch.cat([-second, first], dim=-1)
        rotated = by_head * self.cosine[..., None, :] + turned * self.sine[..., None, :]
        return rotated.flatten(-2).to(rows.dtype)
