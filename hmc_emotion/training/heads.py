"""Setting up a new head, and adjusting a trained one."""

import torch
from torch import nn

from hmc_emotion.data.posts import Posts


def last_layer(model: nn.Module) -> nn.Linear:
    """The layer that gives a classifier's logits."""
    layers = list(getattr(model, "classifier", model).modules())
    return next(each for each in [*model.modules(), *layers][::-1] if isinstance(each, nn.Linear))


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
