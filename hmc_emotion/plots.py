"""Figures in one style, without pyplot's global state and with users' labels as plain text."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import matplotlib as mpl
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f5fa8", "#d9730d", "#8a8f98"


@contextmanager
def figure(target: Path | IO[bytes], width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, then save it as a PNG."""
    style = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with mpl.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        canvas.savefig(target, format="png", dpi=130)


def data_uri(picture: io.BytesIO) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
