"""`--lora`: train a small adapter in place of the encoders' weights, then merge it in."""

import copy
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from torch import nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from hmc_emotion.model_folder import ADAPTER_WEIGHTS


class Adapter:
    """Making one changes `model` in place: only the adapter and the head go on learning."""

    def __init__(self, model: Any, rank: int) -> None:
        encoders = [
            name for name, each in model.named_children() if isinstance(each, PreTrainedModel)
        ]
        layers = {
            name: layer
            for name, layer in model.named_modules()
            if isinstance(layer, nn.Linear | Conv1D)
            and name.partition(".")[0] in encoders
            and layer.weight.requires_grad
        }
        self._heads = {
            name: head
            for name, head in model.named_children()
            if name not in encoders and list(head.parameters())
        }
        self._config = LoraConfig(
            r=rank,
            lora_alpha=2 * rank,
            target_modules=list(layers),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        self._wrapped: Any = get_peft_model(model, self._config)
        for head in self._heads.values():
            head.requires_grad_(True)

    def merge(self) -> None:
        """Leave the model as a stock one."""
        self._weights = get_peft_model_state_dict(self._wrapped, save_embedding_layers=False)
        self._wrapped.merge_and_unload()

    def save(self, folder: Path, base: str) -> None:
        """In peft's layout, with the head as it is now."""
        config: Any = copy.copy(self._config)
        config.task_type, config.modules_to_save = "SEQ_CLS", list(self._heads)
        config.base_model_name_or_path, config.inference_mode = base, True
        config.target_modules = sorted(config.target_modules)
        config.save_pretrained(folder)
        weights = self._weights | {
            f"base_model.model.{name}.{key}": value
            for name, head in self._heads.items()
            for key, value in head.state_dict().items()
        }
        save_file({name: each.cpu() for name, each in weights.items()}, folder / ADAPTER_WEIGHTS)
