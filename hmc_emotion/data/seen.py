"""Hashes of the posts that a run used, so that it is never scored on what it learned from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmc_emotion.model_folder import SPLIT_HASHES
from hmc_emotion.storage import read_record, write_record

Keys = NDArray[np.uint64]
ROLES = ("train", "validation", "test", "earlier")  # "earlier": what a first task trained on


def write_hashes(folder: Path, keys_by_role: Mapping[str, Keys]) -> None:
    hashes = {
        role: [f"{key:016x}" for key in np.unique(keys).tolist()]
        for role, keys in keys_by_role.items()
    }
    write_record(folder / SPLIT_HASHES, hashes)


def read_hashes(folder: Path | None, roles: Iterable[str]) -> Keys:
    """The repeat keys of the posts in these roles. None where the folder has no hashes."""
    has_hashes = folder is not None and (folder / SPLIT_HASHES).is_file()
    hashes = read_record(folder / SPLIT_HASHES) if folder and has_hashes else {}
    return np.array([int(key, 16) for role in roles for key in hashes.get(role, ())], np.uint64)
