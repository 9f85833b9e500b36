"""The exact path: a transformers model in float32, without padding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from hmc_emotion.errors import UserError, first_line
from hmc_emotion.evaluation.scores import Array
from hmc_emotion.inference.batching import EncoderClassifier, pad
from hmc_emotion.models.padding_free import padding_free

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
    def load(cls, folder: Path, device: str | None = None) -> "TorchClassifier":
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


def tokenize(tokenizer: Any, texts: Sequence[str], max_length: int) -> list[list[int]]:
    encoded = tokenizer(
        list(texts), truncation=True, max_length=max_length, return_attention_mask=False
    )
    tokens: list[list[int]] = encoded["input_ids"]
    return tokens


def model_inputs(
    tokens: Sequence[Any], tokenizer: Any, device: Any = "cpu"
) -> dict[str, torch.Tensor]:
    ids, mask = pad(tokens, tokenizer.pad_token_id, tokenizer.padding_side)
    return {
        "input_ids": torch.from_numpy(ids).to(device),
        "attention_mask": torch.from_numpy(mask).to(device),
    }


def length_limit(config: Any, tokenizer: Any) -> int:
    """The most tokens that both the tokenizer and the position embeddings allow."""
    positions = getattr(config, "max_position_embeddings", 0)
    if "roberta" in config.model_type or config.model_type in ("mpnet", "camembert"):
        positions -= 2  # these count from 2
    return int(min(tokenizer.model_max_length, positions if positions > 0 else 2**16))


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def from_folder(auto_class: Any, folder: Path, **options: Any) -> Any:
    """`from_pretrained`, quietly, and never with code that came with the folder."""
    try:
        with _quietly():
            return auto_class.from_pretrained(folder, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load {folder}: {first_line(error)}") from None


def save_pretrained(model: Any, tokenizer: Any, folder: Path, state_dict: Any = None) -> None:
    with _quietly():
        # Under today's parameter names: a Trainer that resumes does not translate older ones.
        model.save_pretrained(folder, state_dict=state_dict, save_original_format=False)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the load reports and one-step progress bars of transformers."""
    verbosity, had_bars = (
        transformers_logging.get_verbosity(),
        transformers_logging.is_progress_bar_enabled(),
    )
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
