"""Setting up a new head, and adjusting a trained one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from hmc_emotion.data.posts import Posts


def task_config(labels: Sequence[str], multi_label: bool) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {name: position for position, name in enumerate(labels)},
        "problem_type": f"{'multi' if multi_label else 'single'}_label_classification",
    }


def last_layer(model: nn.Module) -> nn.Linear:
    """The layer that gives a classifier's logits."""
    head = getattr(model, "classifier", model)
    return [module for module in head.modules() if isinstance(module, nn.Linear)][-1]


@torch.no_grad()
def start_at_base_rates(layer: nn.Linear, emotions: Posts) -> None:
    """Most emotions are absent from most posts. Told so, a head need not spend steps on it."""
    rates = torch.tensor((emotions.targets.sum(axis=0) + 1) / (len(emotions) + 2))
    if layer.bias is not None:
        layer.bias.copy_(rates.logit())


@torch.no_grad()
def divide_logits(layer: nn.Linear, temperature: float) -> None:
    """Fold a temperature into the weights, so that any loader gets calibrated output."""
    for parameter in layer.parameters():
        parameter.div_(temperature)
