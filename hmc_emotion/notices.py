"""Notices on stderr, through the `hmc_emotion` logger. They hold counts and names, never posts."""

import logging
import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

logger = logging.getLogger("hmc_emotion")
_LOG_SECONDS = 15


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


class _OccasionalLines(tqdm):
    """For a log file, where a bar cannot redraw itself."""

    def display(self, *_: Any, **__: Any) -> None: ...

    def clear(self, *_: Any, **__: Any) -> None: ...

    def refresh(self, *_: Any, **__: Any) -> None:
        if time.time() - self.last_print_t >= _LOG_SECONDS:  # tqdm also asks after each notice
            print(self, file=sys.stderr, flush=True)


def progress(
    description: str, total: int | None, unit: str, done: int = 0, hide: bool = False
) -> Any:
    """A bar with the time left, which goes when the job ends. Short jobs show none."""
    style: dict[str, Any] = {"desc": description, "total": total, "initial": done, "unit": unit}
    style |= {"disable": hide or os.environ.get("RANK", "0") != "0", "leave": False}
    if sys.stderr.isatty():
        return tqdm(**style, delay=1, mininterval=0.2, smoothing=0.05, dynamic_ncols=True)
    return _OccasionalLines(
        **style,
        delay=_LOG_SECONDS,
        mininterval=_LOG_SECONDS,
        maxinterval=math.inf,
        miniters=1,
        bar_format="{desc}: {n:,} "
        + ("of {total:,} {unit}s, {remaining} left" if total else "{unit}s"),
    )
