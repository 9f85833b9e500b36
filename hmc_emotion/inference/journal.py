"""The probabilities computed so far, on disk, so that a killed prediction can go on."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.storage import exclusive

_CELL = np.dtype("<f4")


class Journal:
    """Fixed-width rows of numbers, one per post. It holds no text."""

    def __init__(self, path: Path, width: int) -> None:
        self._path, self._width = path, width
        path.touch()

    @property
    def _row_bytes(self) -> int:
        return self._width * _CELL.itemsize

    def __len__(self) -> int:
        return self._path.stat().st_size // self._row_bytes

    def append(self, rows: Array) -> None:
        with self._path.open("ab") as file:
            file.truncate(len(self) * self._row_bytes)  # a kill or a full disk may have cut a row
            file.write(rows.astype(_CELL).tobytes())
            file.flush()
            os.fsync(file.fileno())

    def read(self, start: int, rows: int) -> Array:
        size = min(rows, len(self) - start) * self._width
        cells = np.fromfile(self._path, _CELL, size, offset=start * self._row_bytes)
        return cells.reshape(-1, self._width)


@contextmanager
def journal_for(output: Path, job: str, width: int) -> Iterator[Journal]:
    """The journal of `job`, beside `output`. It is removed when the block succeeds."""
    with exclusive(output.with_name(f".{output.name}.lock"), output):
        yield Journal(output.with_name(f".{output.name}.{job}.progress"), width)
        for path in output.parent.glob(f".{glob.escape(output.name)}.{'?' * len(job)}.progress"):
            path.unlink()
