"""Telling weights that were damaged from weights that a user has trained further."""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import (
    METRICS,
    WEIGHTS,
    current_metrics,
    damaged_config,
    matching,
    read_config,
    read_metrics,
)
from hmc_emotion.storage import read_record, replacing

# In the header of the weights that a run saves. Any other program that saves them drops it.
_SEAL = {"format": "pt", "saved_by": "hmc-emotion"}
_BLOCK_BYTES = 2**14


def seal(folder: Path) -> None:
    """By hand, since safetensors would write two entries in a random order."""
    for path in matching(folder, WEIGHTS[:2]):
        with replacing(path) as scratch, path.open("rb") as old, scratch.open("wb") as new:
            header = json.loads(old.read(int.from_bytes(old.read(8), "little")))
            sealed = json.dumps(header | {"__metadata__": _SEAL}).encode()
            sealed += b" " * (-len(sealed) % 8)
            new.write(len(sealed).to_bytes(8, "little") + sealed)
            shutil.copyfileobj(old, new)


def check_whole(folder: Path) -> None:
    if (folder / METRICS).is_file() and "hmc_emotion" in read_config(folder):
        read_record(folder / METRICS)  # one that was cut short would turn this check off
    if not read_metrics(folder) or current_metrics(folder):
        return
    if "id2label" not in read_config(folder):
        raise damaged_config(folder, KeyError("id2label"))
    is_torch = "runtime" not in read_config(folder).get("hmc_emotion", {})
    trainable = matching(folder, WEIGHTS[:2]) if is_torch else []
    if not trainable or any(map(_is_damaged, trainable)):
        raise UserError(
            f"The weights in {folder} are damaged or missing: they are not those that {METRICS} "
            "was written for. Copy or download the model again."
        )


def _is_damaged(path: Path) -> bool:
    try:
        with safe_open(path, "np") as file:
            if file.metadata() == _SEAL:
                return True
    except SafetensorError:
        return True
    # Release 0.1.0 sealed nothing. A copy that broke off leaves zeros where no trained model has.
    content = np.memmap(path, np.uint8, "r")
    size = min(_BLOCK_BYTES, len(content) // 8)
    return not content[: len(content) // size * size].reshape(-1, size).any(axis=1).all()
