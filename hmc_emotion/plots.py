"""Figures in one style, without pyplot's global state and with users' labels as plain text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import matplotlib as mpl
from matplotlib.figure import Figure


@contextmanager
def figure(target: Path | IO[bytes], width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, then save it as a PNG."""
    style = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with mpl.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        canvas.savefig(target, format="png", dpi=130)
