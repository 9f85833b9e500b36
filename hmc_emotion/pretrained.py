"""Loading, saving and feeding transformers models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer
from transformers.utils import logging as transformers_logging

from hmc_emotion.arrays import Array
from hmc_emotion.batching import TOKEN_BUDGET, in_batches, pad
from hmc_emotion.errors import UserError
from hmc_emotion.markup import one_line
from hmc_emotion.model_folder import TOKENIZER, matching
from hmc_emotion.models.padding_free import padding_free

_GPU_TOKENS = 32_768  # in a batch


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


def run_model(
    model: Any, tokenizer: Any, tokens: Sequence[Any], compute: Callable[..., torch.Tensor]
) -> Array:
    """A row for each post, which `compute` makes of the inputs of a model that is not learning."""

    def run(batch: list[Any]) -> Any:
        with torch.inference_mode(), padding_free(model):
            return compute(**model_inputs(batch, tokenizer, model.device)).cpu().numpy()

    return in_batches(run, tokens, TOKEN_BUDGET if model.device.type == "cpu" else _GPU_TOKENS)


def length_limit(config: Any, tokenizer: Any) -> int:
    """The most tokens that both the tokenizer and the position embeddings allow."""
    positions = getattr(config, "max_position_embeddings", 0)
    if "roberta" in config.model_type or config.model_type in ("mpnet", "camembert"):
        positions -= 2  # these count from 2
    return int(min(tokenizer.model_max_length, positions if positions > 0 else 2**16))


def best_device(use_cpu: bool | None = False) -> torch.device:
    found = None if use_cpu else torch.accelerator.current_accelerator(check_available=True)
    return found or torch.device("cpu")


def from_folder(auto_class: Any, folder: Path, **options: Any) -> Any:
    """`from_pretrained`, quietly, and never with code that came with the folder."""
    try:
        with _quietly():
            return auto_class.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # what a damaged file raises is of any kind
        cause = one_line(error)[:200].rstrip(".")
        if "ignore_mismatched_sizes" in cause:
            cause = "its weights do not have the sizes or the labels that config.json gives"
        raise UserError(f"Cannot load {folder}: {cause}. Restore its files from a copy.") from None


def load_tokenizer(folder: Path, described: Mapping[str, Any], **options: Any) -> Any:
    """transformers would make up for missing files, with an empty vocabulary or without masks."""
    present = {path.name for path in matching(folder, TOKENIZER)}
    has_vocabulary = bool(present - {*TOKENIZER[1:4]})
    if not has_vocabulary or ("hmc_emotion" in described and TOKENIZER[1] not in present):
        lacking = TOKENIZER[1] if has_vocabulary else TOKENIZER[0]
        raise UserError(
            f"{folder} lacks {lacking}. Copy it from the model's source, or save the tokenizer "
            "there with `save_pretrained`."
        )
    return from_folder(AutoTokenizer, folder, **options)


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
