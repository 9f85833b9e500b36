"""The exact path: a transformers model in float32, without padding."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModelForSequenceClassification

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Source
from hmc_emotion.inference.encoder_classifier import EncoderClassifier
from hmc_emotion.integrity import seal
from hmc_emotion.model_folder import damaged_config
from hmc_emotion.pretrained import (
    best_device,
    from_folder,
    length_limit,
    load_tokenizer,
    run_model,
    save_pretrained,
    tokenize,
)


class TorchClassifier(EncoderClassifier):
    can_use_gpu = True
    speed_advice = (
        "On a CPU, `hmc-emotion export` is several times faster; `distill` a large model first."
    )

    def __init__(self, model: Any, tokenizer: Any, source: Source | None = None) -> None:
        super().__init__(model.config.to_dict(), source)
        self.model, self.tokenizer = model.eval(), tokenizer
        self.max_length = length_limit(model.config, tokenizer)

    @classmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self:
        folder = source.folder
        model, report = from_folder(
            source.model_class or AutoModelForSequenceClassification,
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if report["missing_keys"] and "hmc_emotion" not in config:
            raise UserError(
                f"{folder} is not a trained classifier: it lacks {min(report['missing_keys'])}. "
                "To train one from an encoder, use `hmc-emotion train --encoder`."
            )
        # Another class could take the same weights, and give other answers.
        (saved_as,) = config.get("architectures") or [type(model).__name__]
        if report["missing_keys"] or ("hmc_emotion" in config and saved_as != type(model).__name__):
            raise UserError(
                f"{folder} holds a {saved_as}, which {type(model).__name__} cannot stand in for. "
                f"In Python, give `hmc_emotion.load(…, model_class={saved_as})` as the model."
            )
        if "hmc_emotion" in config and report["unexpected_keys"]:
            unused = ValueError(
                f"it leaves weights unused, such as {min(report['unexpected_keys'])}"
            )
            raise damaged_config(folder, unused)
        tokenizer = load_tokenizer(folder, config)
        return cls(model.to(source.device or best_device()), tokenizer, source)

    def save(self, folder: Path) -> None:
        save_pretrained(self.model, self.tokenizer, folder)
        seal(folder)

    def backend_tokenizer(self) -> Any:
        return getattr(self.tokenizer, "backend_tokenizer", None)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return tokenize(self.tokenizer, texts, self.max_length)

    def _run(self, tokens: Sequence[Any]) -> Array:
        return run_model(
            self.model, self.tokenizer, tokens, lambda **batch: joined_logits(self.model(**batch))
        )


def joined_logits(output: Any) -> torch.Tensor:
    return torch.cat([output[head] for head in ("logits", "emotion_logits") if head in output], 1)
