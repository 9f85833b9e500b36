"""A batch as one row of real tokens, and attention that stays within each post."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# Posts attend together, padded to the longest, while they are at least this share of its length.
_SIMILAR_LENGTH = 0.8
_GPU_LENGTH_STEP = 16
# For a length, what is added to the scores of attention: [1, heads or 1, length, length].
Bias = Callable[[int], Tensor]


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout with four draws from each 64-bit number, where torch's CPU kernel takes one."""
    if not rate or values.device.type != "cpu" or rate >= 1:
        return functional.dropout(values, rate) if rate else values
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(values.numel() // 4 + 1)
    kept = np.asarray(bits).view(np.uint16)[: values.numel()] >= int(rate * 2**16)
    mask = torch.from_numpy(kept.view(np.uint8)).view(values.shape).to(values.dtype)
    return values * mask / (1 - rate)


class Group(NamedTuple):
    """Posts of similar length."""

    posts: int
    length: int
    real: Tensor | None  # [posts, 1, 1, length]; None if none is padded


class Packing:
    """Where each real token of a right-padded batch lies in the packed row, longest post first."""

    def __init__(self, attention_mask: Tensor, device: torch.device) -> None:
        self.shape = attention_mask.shape
        send = partial(Tensor.to, device=device, non_blocking=True)
        lengths, order = attention_mask.sum(dim=1).sort(descending=True, stable=True)
        starts, columns = lengths.cumsum(0) - lengths, torch.arange(self.shape[1])
        real = columns < lengths[:, None]
        self._sources = send((order[:, None] * self.shape[1] + columns)[real])
        self._first_tokens = send(starts)
        self._batch_order = send(order.argsort())

        self.groups, slots, filled = [], [], []
        for rows, length in attention_groups(lengths.tolist(), device):
            places = torch.arange(length)
            is_real = places < lengths[rows, None]
            mask = None if is_real.all() else send(is_real[:, None, None, :])
            self.groups.append(Group(len(is_real), length, mask))
            # Any token can fill a padding slot, as the mask hides it.
            slots.append(((starts[rows, None] + places) * is_real).flatten())
            filled.append(is_real.flatten())
        self._bias = cache(lambda bias, length: bias and bias(length))  # layers share it
        self._slots = send(torch.cat(slots))
        self._real_slots = send(torch.cat(filled).nonzero().flatten())

    def pack(self, padded: Tensor) -> Tensor:
        return padded.expand(self.shape).flatten()[self._sources]

    def first(self, tokens: Tensor) -> Tensor:
        return tokens[self._first_tokens]

    def as_batch(self, tokens: Tensor, first_only: bool) -> Tensor:
        """Back to [posts, tokens, width], in the batch's order."""
        if first_only:
            return tokens[self._batch_order, None]
        padded = tokens.new_zeros(self.shape.numel(), tokens.shape[-1])
        return padded.index_copy(0, self._sources, tokens).view(*self.shape, -1)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float, bias: Bias | None
    ) -> Tensor:
        """`query` has a row for every token, or only for the first of each post."""
        first_only = len(query) < len(key)
        if first_only:
            queries = [
                rows[:, None] for rows in query.split([group.posts for group in self.groups])
            ]
        else:
            queries = self._by_group(query)
        outputs = [
            _attention(
                asking, keys, values, heads, rate, group.real, self._bias(bias, group.length)
            )
            for group, asking, keys, values in zip(
                self.groups, queries, self._by_group(key), self._by_group(value), strict=True
            )
        ]
        joined = torch.cat(outputs)
        return joined if len(joined) == len(query) else joined.index_select(0, self._real_slots)

    def _by_group(self, tokens: Tensor) -> list[Tensor]:
        slotted = tokens if len(self._slots) == len(tokens) else tokens.index_select(0, self._slots)
        parts = slotted.split([group.posts * group.length for group in self.groups])
        return [
            part.view(group.posts, group.length, -1)
            for part, group in zip(parts, self.groups, strict=True)
        ]


class EqualLengths:
    """In place of a `Packing` during export, where batches have no padding to remove."""

    def first(self, tokens: Tensor) -> Tensor:
        return tokens[:, :1]

    def as_batch(self, tokens: Tensor, first_only: bool) -> Tensor:
        return tokens

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float, bias: Bias | None
    ) -> Tensor:
        """As ONNX Runtime's fused operator. It has a value only in an exported graph."""
        added = [None, None, bias(key.shape[1])[:, :, : query.shape[1]]] if bias else []
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, key, value, *added),
            {"num_heads": heads},
            dtype=query.dtype,
            shape=query.shape,
            version=1,
        )


Layout = Packing | EqualLengths


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    heads: int,
    rate: float,
    real: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    """From [posts, tokens, width] to a row for each query. `real` marks the keys that count."""
    query, key, value = (
        part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value)
    )
    added = None if real is None else torch.where(real, 0.0, -torch.inf)
    if bias is not None:
        added = bias[:, :, : query.shape[2]] + (0 if added is None else added)
    if rate and query.device.type == "cpu":  # the fused CPU kernel has no dropout
        # In float32: bfloat16 products compile a kernel for each new shape, which costs more.
        with torch.autocast("cpu", enabled=False):
            scores = (query.float() * query.shape[-1] ** -0.5) @ key.float().transpose(-1, -2)
            scores = scores if added is None else scores.add_(added)
            mixed = (dropout(scores.softmax(dim=-1), rate) @ value.float()).to(value.dtype)
    else:
        added = None if added is None else added.to(query.dtype)
        mixed = functional.scaled_dot_product_attention(query, key, value, added, rate)
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


def attention_groups(falling_lengths: list[int], device: torch.device) -> list[tuple[slice, int]]:
    """The posts that attend together, and the length that they are padded to."""
    if device.type != "cpu":
        # A GPU's time goes on each call and on each new shape, not on padding. torch's
        # variable-length attention would do, but it has neither dropout nor a bias.
        return [(slice(None), -(-falling_lengths[0] // _GPU_LENGTH_STEP) * _GPU_LENGTH_STEP)]
    starts = [0]
    for row, length in enumerate(falling_lengths):
        if length + 4 < _SIMILAR_LENGTH * falling_lengths[starts[-1]]:
            starts.append(row)
    ends = [*starts[1:], len(falling_lengths)]
    return [(slice(a, b), falling_lengths[a]) for a, b in zip(starts, ends, strict=True)]
