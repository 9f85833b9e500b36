"""Trainer settings that suit the encoder, the amount of data and the machine."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from hmc_emotion.errors import UserError, first_line
from hmc_emotion.pretrained import best_device
from hmc_emotion.processes import process_count
from hmc_emotion.training.hardware import has_fast_bf16
from hmc_emotion.training.trackers import check_trackers, tracker_names

_SMALL_DATA_POSTS = 5_000
_MIN_STEPS = 200
_MAX_EPOCHS = 10
# Values that a run cannot honour, and what it does in their place.
_REFUSED = {
    "resume_from_checkpoint": "the same command resumes by itself",
    "save_only_model": "a checkpoint must be enough to resume from",
    "prediction_loss_only": "each validation computes macro-F1",
    "batch_eval_metrics": "macro-F1 is computed over all validation posts at once",
    "label_names": "give --label_column",
    "hub_strategy": "the finished model is pushed, once",
    "hub_always_push": "the finished model is pushed, once",
}


def schedule(given: Mapping[str, Any], posts: int, hidden_size: int, epochs: int) -> dict[str, Any]:
    """`given`, completed with the settings that decide what is learned."""
    batch = given.get("per_device_train_batch_size", 16 if posts < _SMALL_DATA_POSTS else 32)
    posts_per_step = batch * given.get("gradient_accumulation_steps", 1) * process_count()
    # Few posts make few steps, and an encoder needs some hundreds whatever the data.
    epochs_needed = math.ceil(_MIN_STEPS / math.ceil(posts / posts_per_step))
    return {
        "per_device_train_batch_size": batch,
        "num_train_epochs": max(epochs, min(epochs_needed, _MAX_EPOCHS)),
        "learning_rate": 1e-4 if hidden_size <= 512 else 3e-5 if hidden_size <= 768 else 1.5e-5,
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
        "max_grad_norm": 1.0,
        "load_best_model_at_end": True,
        "seed": 42,
        **given,
    }


def training_arguments(
    settings: Mapping[str, Any], output_dir: str | Path, padding_free: bool
) -> TrainingArguments:
    for name in (name for name in _REFUSED if settings.get(name) not in (None, False, "end")):
        raise UserError(f"Leave out --{name}: {_REFUSED[name]}.")
    device = best_device(settings.get("use_cpu"))
    values = {
        "use_cpu": device.type == "cpu",
        "bf16": has_fast_bf16(device) and not settings.get("fp16"),
        "dataloader_pin_memory": device.type == "cuda",
        "train_sampling_strategy": "random" if padding_free else "group_by_length",
        "per_device_eval_batch_size": 32,
        "eval_strategy": "steps" if "eval_steps" in settings else "epoch",
        "metric_for_best_model": "macro_f1",
        "save_total_limit": 2,
        "disable_tqdm": False,
        "logging_nan_inf_filter": False,  # it would wait for the GPU at every step
        "logging_steps": 10 if tracker_names(settings) else 500,
        **settings,
        "output_dir": str(output_dir),
        "remove_unused_columns": False,
        # `KeepBest` does this, and unlike the stock setting it works with any saving schedule.
        "load_best_model_at_end": False,
    }
    try:
        check_trackers(settings)
        return TrainingArguments(**values)
    except UserError:
        raise
    except (ValueError, ImportError) as error:
        raise UserError(f"The training settings do not fit together: {first_line(error)}") from None
