"""A rough time for a run, from its arithmetic and this machine's speed at multiplying matrices."""

import time
from functools import cache

import torch

from hmc_emotion.data.posts import Posts
from hmc_emotion.training.hardware import has_fast_bf16, training_device
from hmc_emotion.training.method import Job

_CHARACTERS_PER_TOKEN = 4.2
_CLASSICAL_SECONDS_PER_POST = 0.001
# The share of that speed that whole MiniLM and BERT-base runs reach on a CPU.
_EFFICIENCY = {torch.bfloat16: 0.4, torch.float32: 0.7}


def training_seconds(job: Job) -> float:
    settings, train = job.settings, job.splits.train.single
    if "num_train_epochs" not in settings.trainer:  # a classical method, on cached embeddings
        return len(train) * _CLASSICAL_SECONDS_PER_POST
    epochs = settings.trainer["num_train_epochs"]
    if settings.trainer.get("max_steps", 0) > 0:
        epochs = (
            settings.trainer["max_steps"]
            * settings.trainer["per_device_train_batch_size"]
            / len(train)
        )
    tokens = _tokens(job, train) * (2 if settings.method == "fusion" else 1)
    if settings.method == "multitask" and job.auxiliary:
        tokens += _tokens(job, job.auxiliary.train) * len(train) / len(job.auxiliary.train)
    return _seconds(job, epochs * tokens)


def first_stage_seconds(job: Job) -> float:
    if not job.auxiliary or job.settings.method == "multitask":
        return 0.0
    posts = job.auxiliary.train
    usual_epochs = 1 if posts.multi_label and job.settings.preset != "paper" else 3
    return _seconds(job, (job.settings.emotion_epochs or usual_epochs) * _tokens(job, posts))


def _tokens(job: Job, posts: Posts) -> float:
    lengths = posts.frame["text"].str.len() / _CHARACTERS_PER_TOKEN + 2
    return float(lengths.clip(upper=job.settings.max_length).sum())


def _seconds(job: Job, tokens: float) -> float:
    assert job.encoder
    config, trainer = job.encoder.config, job.settings.trainer
    weights = 12 * config.num_hidden_layers * config.hidden_size**2
    device = training_device(trainer.get("use_cpu"))
    dtype = torch.bfloat16 if trainer.get("bf16", has_fast_bf16(device)) else torch.float32
    return float(
        6 * weights * tokens / (_operations_per_second(device, dtype) * _EFFICIENCY[dtype])
    )


@cache
def _operations_per_second(device: torch.device, dtype: torch.dtype) -> float:
    matrix, times = torch.ones(1024, 1024, device=device, dtype=dtype), []
    for _ in range(5):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * 1024**3 / min(times)
