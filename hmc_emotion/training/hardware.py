"""What this machine is, and how fast it trains."""

import time
from collections.abc import Mapping
from functools import cache
from typing import Any

import torch

from hmc_emotion.notices import count
from hmc_emotion.pretrained import best_device

# The share of its speed at matrix products that whole MiniLM and BERT-base runs reach on a CPU.
_EFFICIENCY = {torch.bfloat16: 0.4, torch.float32: 0.7}


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name", "CPU")
        return f"{name}, {count(torch.get_num_threads(), 'thread')}"
    return device.type


def training_seconds(config: Any, tokens: float, options: Any, trainer: Mapping[str, Any]) -> float:
    # A layer takes one pass forward and, if it learns, one back and one for its weights' gradients.
    learning = config.num_hidden_layers - (options.frozen_layers or 0)
    passes = config.num_hidden_layers + learning * (1 if options.lora else 2)
    device = best_device(trainer.get("use_cpu"))
    dtype = torch.bfloat16 if trainer.get("bf16", has_fast_bf16(device)) else torch.float32
    speed = _operations_per_second(device, dtype) * _EFFICIENCY[dtype]
    return float(2 * 12 * config.hidden_size**2 * passes * tokens / speed)


@cache
def _operations_per_second(device: torch.device, dtype: torch.dtype) -> float:
    matrix, times = torch.ones(1024, 1024, device=device, dtype=dtype), []
    for _ in range(5):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * 1024**3 / min(times)
