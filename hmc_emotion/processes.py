"""The processes that share one run under `accelerate launch`."""

import atexit
import gc
import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list

from hmc_emotion.pretrained import best_device

_TIMEOUT_SECONDS = 1_800  # as in `TrainingArguments`


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def join_processes(trainer: Mapping[str, Any]) -> None:
    """`trainer` has the given fields of `TrainingArguments`, which come too late to set these."""
    if process_count() > 1:
        PartialState(
            cpu=best_device(trainer.get("use_cpu")).type == "cpu",
            backend=trainer.get("ddp_backend"),
            timeout=timedelta(seconds=trainer.get("ddp_timeout", _TIMEOUT_SECONDS)),
        )
        atexit.register(_leave_processes)


def _leave_processes() -> None:
    """A gloo thread that is still running when Python shuts down aborts the process."""
    gc.collect()  # a model that was trained in parallel keeps those threads alive
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def is_main_process() -> bool:
    return not torch.distributed.is_initialized() or torch.distributed.get_rank() == 0


def on_main_process[Result](work: Callable[[], Result]) -> Result:
    """Run `work` once. Every process waits, then gets its result or its exception."""
    if not torch.distributed.is_initialized():
        return work()
    outcome: list[Any] = [None, None]
    if is_main_process():
        try:
            outcome[0] = work()
        except Exception as error:
            outcome[1] = error
    result, failure = broadcast_object_list(outcome)
    if failure:
        raise failure
    return result  # type: ignore[no-any-return]
