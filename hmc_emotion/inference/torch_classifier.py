"""The exact path: a transformers model in float32, without padding."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.inference.encoder_classifier import EncoderClassifier
from hmc_emotion.models.padding_free import padding_free
from hmc_emotion.pretrained import (
    best_device,
    from_folder,
    length_limit,
    model_inputs,
    save_pretrained,
    tokenize,
)

_ACCELERATOR_TOKEN_BUDGET = 32_768


class TorchClassifier(EncoderClassifier):
    can_use_gpu = True
    speed_advice = (
        "On a CPU, `hmc-emotion export` is several times faster; `distill` a large model first."
    )

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model.config.to_dict())
        self.model, self.tokenizer = model.eval(), tokenizer
        self.max_length = length_limit(model.config, tokenizer)
        if model.device.type != "cpu":
            self.token_budget = _ACCELERATOR_TOKEN_BUDGET

    @classmethod
    def load(cls, folder: Path, device: str | None = None) -> TorchClassifier:
        model, report = from_folder(
            AutoModelForSequenceClassification,
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise UserError(
                f"{folder} is not a trained classifier: it lacks {min(report['missing_keys'])}. "
                "To train one from an encoder, use `hmc-emotion train --encoder`."
            )
        return cls(model.to(device or best_device()), from_folder(AutoTokenizer, folder))

    def save(self, folder: Path) -> None:
        save_pretrained(self.model, self.tokenizer, folder)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return tokenize(self.tokenizer, texts, self.max_length)

    def _run(self, tokens: list[Any]) -> Array:
        with torch.inference_mode(), padding_free(self.model):
            output = self.model(**model_inputs(tokens, self.tokenizer, self.model.device))
            return joined_logits(output).cpu().numpy()


def joined_logits(output: Any) -> torch.Tensor:
    return torch.cat([output[head] for head in ("logits", "emotion_logits") if head in output], 1)
