"""A classifier's vector for each post, such that a linear head on them fits a stock checkpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hmc_emotion.arrays import Array
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.pretrained import run_model
from hmc_emotion.training.heads import last_layer
from hmc_emotion.training.linear_head import Head

# A trained pooler keeps little but its own labels, so BERT's is replaced by this multiple of the
# identity. It is small enough to stay where the pooler's tanh is nearly straight.
_POOLER_SCALE = 0.25


def vectors_and_logits(classifier: TorchClassifier, texts: Sequence[str]) -> tuple[Array, Array]:
    model, pooler = classifier.model, _pooler(classifier.model)
    seen: list[torch.Tensor] = []

    def both(**batch: Any) -> torch.Tensor:
        logits, vectors = model(**batch).logits, seen.pop()
        return torch.cat([logits, (vectors * _POOLER_SCALE).tanh() if pooler else vectors], 1)

    layer = pooler or last_layer(model)
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        rows = run_model(model, classifier.tokenizer, classifier.tokenize(texts), both)
    logits, vectors = np.split(rows, [len(classifier.labels)], axis=1)
    return vectors, logits


@torch.no_grad()
def put_head(model: Any, head: Head) -> None:
    if pooler := _pooler(model):
        pooler.weight.copy_(torch.eye(pooler.in_features) * _POOLER_SCALE)
        pooler.bias.zero_()
    layer = last_layer(model)
    layer.weight.copy_(torch.from_numpy(head.weight))
    layer.bias.copy_(torch.from_numpy(head.bias))


def _pooler(model: Any) -> Any:
    is_stock = type(model).__module__.startswith("transformers.")
    return getattr(getattr(model.base_model, "pooler", None), "dense", None) if is_stock else None
