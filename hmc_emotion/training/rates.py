"""How fast each part of a model learns."""

import re
from collections import defaultdict
from typing import Any

from torch import nn
from torch.optim import Optimizer
from transformers import PreTrainedModel

_LAYER_NUMBER = re.compile(r"(?:^|\.)(?:layers?|h)\.(\d+)\.")


def rate_factors(model: nn.Module, head: float, decay: float) -> dict[nn.Parameter, float]:
    """`head` outside the encoders. Inside, 1 at the top and `decay` times that a layer down."""
    factors = dict.fromkeys(model.parameters(), head)
    for encoder in model.children():
        if isinstance(encoder, PreTrainedModel):
            layers = getattr(encoder.config, "num_hidden_layers", 0)
            for name, parameter in encoder.named_parameters():
                factors[parameter] = decay ** _layers_above(name, layers)
    return factors


def _layers_above(name: str, layers: int) -> int:
    if number := _LAYER_NUMBER.search(name):
        return layers - 1 - int(number[1])
    return layers if name.startswith(("embed", "wte", "wpe")) else 0


def scale_rates(optimizer: Optimizer, factors: dict[nn.Parameter, float]) -> None:
    """Split each of the optimiser's groups by factor."""
    groups, optimizer.param_groups = optimizer.param_groups, []
    for group in groups:
        by_factor: dict[float, list[Any]] = defaultdict(list)
        for parameter in group["params"]:
            by_factor[factors[parameter]].append(parameter)
        for factor, parameters in by_factor.items():
            optimizer.add_param_group(group | {"params": parameters, "lr": group["lr"] * factor})
