"""A training batch in pieces that each fit in memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmc_emotion.batching import by_token_budget
from hmc_emotion.models.padding_free import supported_encoders
from hmc_emotion.training.rates import encoders_of

# For the activations. A base-size model, its optimiser and the libraries take as much again.
ACTIVATION_BYTES = 3e9
_GPU_MEMORY_SHARE = 0.4
_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


def in_pieces(batch: Any, model: Any, has_emotion_rows: bool) -> list[Any]:
    """Posts of similar length go together. A health post keeps its row of emotions."""
    mask = batch.get("attention_mask")
    if mask is None or mask.ndim != 2:
        return [batch]
    lengths = mask.cpu().sum(dim=1).numpy().reshape(1 + has_emotion_rows, -1)
    budget = int(_memory(model.device) / _bytes_per_token(model, lengths.max()))
    if (lengths.sum() if supported_encoders(model) else mask.numel()) <= budget:
        return [batch]
    rows = np.arange(len(mask)).reshape(lengths.shape)
    pieces = by_token_budget(lengths.max(axis=0), budget // len(lengths), equal_lengths=False)
    return [_take(batch, torch.from_numpy(rows[:, posts].ravel())) for posts in pieces]


def _take(batch: Any, rows: Tensor) -> dict[str, Any]:
    used = batch["attention_mask"][rows].any(dim=0)
    return {
        name: value[rows][:, used] if name in _BY_TOKEN else value[rows]
        for name, value in batch.items()
    }


def _memory(device: torch.device) -> float:
    if device.type != "cuda":
        return ACTIVATION_BYTES
    return float(_GPU_MEMORY_SHARE * torch.cuda.get_device_properties(device).total_memory)


def _bytes_per_token(model: Any, length: int) -> float:
    """A layer keeps about 24 vectors for each token, and four rows of attention for each head."""
    configs: list[Any] = [each.config for each in encoders_of(model) or [model]]
    numbers = (
        each.num_hidden_layers * (24 * each.hidden_size + 4 * each.num_attention_heads * length)
        for each in configs
    )
    return 4 * float(sum(numbers))
