"""How fast each part of a model learns, if at all."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from torch import nn
from torch.optim import Optimizer
from transformers import PreTrainedModel

_LAYER_NUMBER = re.compile(r"(?:^|\.)(?:layers?|h)\.(\d+)\.")
_EMBEDDINGS = re.compile(r"embed|wte|wpe|encoder\.relative_attention_bias")


def rate_factors(model: nn.Module, head: float, decay: float) -> dict[nn.Parameter, float]:
    """`head` outside the encoders. Inside, 1 at the top and `decay` times that a layer down."""
    inside = {parameter: decay**above for parameter, _, above in _depths(model)}
    return dict.fromkeys(model.parameters(), head) | inside


def freeze_lowest(model: nn.Module, layers: int) -> None:
    """The embeddings and so many layers stop learning, so no gradient has to reach them."""
    for parameter, below, _ in _depths(model):
        if below < layers:
            parameter.requires_grad_(False)


def encoders_of(model: nn.Module) -> list[PreTrainedModel]:
    return [each for each in model.children() if isinstance(each, PreTrainedModel)]


def _depths(model: nn.Module) -> Iterator[tuple[nn.Parameter, int, int]]:
    """The encoders' weights, with the layers below and above each. Embeddings have -1 below."""
    for encoder in encoders_of(model):
        layers = getattr(encoder.config, "num_hidden_layers", 0)
        for name, parameter in encoder.named_parameters():
            if number := _LAYER_NUMBER.search(name):
                yield parameter, int(number[1]), layers - 1 - int(number[1])
            else:
                yield (parameter, -1, layers) if _EMBEDDINGS.match(name) else (parameter, layers, 0)


def scale_rates(optimizer: Optimizer, factors: dict[nn.Parameter, float]) -> None:
    """Split each of the optimiser's groups by factor."""
    groups, optimizer.param_groups = optimizer.param_groups, []
    for group in groups:
        by_factor: dict[float, list[Any]] = defaultdict(list)
        for parameter in group["params"]:
            by_factor[factors[parameter]].append(parameter)
        for factor, parameters in by_factor.items():
            optimizer.add_param_group(group | {"params": parameters, "lr": group["lr"] * factor})
