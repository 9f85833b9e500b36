"""Notices on stderr, through the `hmc_emotion` logger. They hold counts and names, never posts."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

logger = logging.getLogger("hmc_emotion")


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Under `accelerate launch` every process would say the same.
        if os.environ.get("RANK", "0") == "0":
            tqdm.write(self.format(record), file=sys.stderr)


logger.addHandler(_AboveProgressBars())
logger.setLevel(logging.INFO)
logger.propagate = False


def notice(message: str) -> None:
    logger.info(message)


@contextmanager
def muted() -> Iterator[None]:
    """For work that is repeated many times, and has said its piece the first time."""
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(description: str, total: int, unit: str, done: int = 0, hide: bool = False) -> Any:
    """A bar with the time left. Short jobs show none, and log files get a line now and then."""
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        disable=hide or os.environ.get("RANK", "0") != "0",
        delay=1,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        smoothing=0.05,
        dynamic_ncols=True,
    )
